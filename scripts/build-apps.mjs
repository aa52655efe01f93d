// Builds what the tests run as child processes: the sample, the test apps, and a CommonJS copy on Nest 11.
import { execSync } from 'node:child_process';
import { cpSync, existsSync, rmSync } from 'node:fs';

const run = (command) => execSync(command, { stdio: 'inherit' });
const installed = 'test/nest11/node_modules/nest-mcp-server';

run('npm run --silent build');
run('npm run --silent build:sample');
run('tsc -p test');
if (!existsSync('test/nest11/node_modules/@nestjs')) run('npm ci --prefix test/nest11');
run('tsc -p test/nest11');
// A copy, since through a link the module would find Nest 12.
rmSync(installed, { recursive: true, force: true });
for (const path of ['package.json', 'dist/esm', 'dist/cjs'])
  cpSync(path, `${installed}/${path}`, { recursive: true });
