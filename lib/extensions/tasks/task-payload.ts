import type { McpStoredCall } from '../../core/extension-api.js';
import type { McpRequest } from '../../options/module-options.js';

export const PAYLOAD_FORMAT = 2;

/** What never changes about a task. */
export interface TaskPayload extends Omit<McpStoredCall, 'name'> {
  readonly v: 1 | typeof PAYLOAD_FORMAT;
  /** Format 1 has its caller in clear, without credentials. */
  readonly identity?: Partial<McpRequest>;
  /** Format 2 has what a shared runner's `context` captured, sealed. */
  readonly caller?: string;
}

export function writePayload(
  { arguments: args, version, client }: McpStoredCall,
  caller: string | undefined,
): string {
  return JSON.stringify({
    v: PAYLOAD_FORMAT,
    arguments: args,
    version,
    client,
    caller,
  } satisfies TaskPayload);
}
