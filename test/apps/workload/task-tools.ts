import { Injectable } from '@nestjs/common';
import {
  Cancellation,
  type McpCounted,
  McpExtension,
  type McpServerHandle,
  Tool,
  ToolArg,
} from 'nest-mcp-server';

const COUNTED: McpCounted[] = ['sessions', 'streams', 'continuations', 'tasks', 'memoryBytes'];

@Injectable()
export class TaskTools {
  @Tool({ task: 'required' })
  largeTask(@ToolArg('length') length: number) {
    return 'x'.repeat(length);
  }

  @Tool({ task: 'required' })
  endlessTask({ signal }: Cancellation) {
    return new Promise((resolve) => signal.addEventListener('abort', resolve));
  }
}

/** Shows what the server holds. */
@McpExtension()
export class Gauges {
  server: McpServerHandle;

  onStart(server: McpServerHandle) {
    this.server = server;
  }

  @Tool()
  async held() {
    return Object.fromEntries(
      await Promise.all(COUNTED.map(async (what) => [what, await this.server.count(what)])),
    );
  }
}
