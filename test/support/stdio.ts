import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { connect } from './clients.js';

/** An official client that launches the program itself. */
export function launch(era: string, args: string[], options = {}) {
  return connect(era, '', {
    ...options,
    transport: new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' }),
  });
}
