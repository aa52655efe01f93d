import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Runs the official Inspector's command line, which needs a newer Node than the module does. It rejects unless that succeeds. */
export const inspect = (url, ...flags) =>
  promisify(execFile)(
    'npx',
    [
      '-y',
      '-p',
      'node@24',
      '-p',
      '@modelcontextprotocol/inspector@2.19.0',
      '--',
      'mcp-inspector',
      '--cli',
      url,
      '--transport',
      'http',
      ...flags,
    ],
    { maxBuffer: 2 ** 26 },
  );
