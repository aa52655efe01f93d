import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import {
  Cancellation,
  Elicitation,
  McpErrorCode,
  McpException,
  McpInteractions,
  Tool,
  ToolArg,
  ToolCallException,
} from 'nest-mcp-server';
import { NAME, oneField } from './asking.js';

@Injectable()
export class TaskTools {
  @Tool({ description: 'Never a task' })
  greet(@ToolArg('name') name: string) {
    return `Hello, ${name}!`;
  }

  @Tool({ description: 'Sleeps', task: 'optional' })
  async slow_compute(
    @ToolArg('seconds') seconds: number,
    @ToolArg('label', { required: false }) label: string,
    { signal }: Cancellation,
  ) {
    await sleep(seconds * 1000, undefined, { signal });
    return `Computed ${label ?? ''}`;
  }

  @Tool({ description: 'Ends with a tool error', task: 'required' })
  async failing_job() {
    await sleep(1000);
    throw new ToolCallException('The job failed');
  }

  @Tool({ description: 'Ends with a protocol error', task: 'optional' })
  protocol_error_job() {
    throw new McpException(McpErrorCode.InternalError, 'The job broke');
  }

  @Tool({ description: 'Asks once', task: 'optional' })
  async confirm_delete(@ToolArg('filename') filename: string, elicitation: Elicitation) {
    const answer = await elicitation.form({
      message: `Delete ${filename}?`,
      schema: oneField('confirm', 'boolean'),
    });
    return answer.content?.confirm ? `Deleted ${filename}` : `Kept ${filename}`;
  }

  @Tool({ description: 'Asks twice at once', task: 'optional' })
  multi_input(elicitation: Elicitation) {
    return Promise.all([
      elicitation.form(NAME),
      elicitation.form({ message: 'Sure?', schema: oneField('confirm', 'boolean') }),
    ]);
  }

  @Tool({ description: 'Asks, then becomes a task', task: { mode: 'required', start: 'manual' } })
  async test_tool_with_task(elicitation: Elicitation, interactions: McpInteractions) {
    const answer = await elicitation.form(NAME);
    await interactions.startTask();
    return `Hello, ${answer.content?.name}!`;
  }
}
