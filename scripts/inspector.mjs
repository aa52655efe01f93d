import { execFile } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const INSPECTOR = '-y -p @modelcontextprotocol/inspector@2.19.0 -- mcp-inspector --cli'.split(' ');
// It keeps its tokens out of the user's own folder, and starts a sign-in without a terminal.
const env = {
  ...process.env,
  MCP_STORAGE_DIR: mkdtempSync(join(tmpdir(), 'inspector-')),
  MCP_AUTO_OPEN_ENABLED: 'true',
  BROWSER: 'true',
};

/** Runs the official Inspector's command line. It rejects unless that succeeds. */
export const inspect = (url, ...flags) =>
  promisify(execFile)('npx', [...INSPECTOR, url, '--transport', 'http', ...flags], {
    env,
    maxBuffer: 2 ** 26,
    timeout: 300_000,
  });
