// Follows docs/tutorial.md in what `nest new` makes, with the schematics of the packed module.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from './projects.mjs';

const SCAFFOLDS = [
  { cli: 12, flags: '--type esm --no-observe --skip-skills', type: 'module' },
  { cli: 12, flags: '--type cjs --no-observe --skip-skills', type: 'commonjs' },
  { cli: 11, flags: '', type: 'commonjs' },
];

const FILES = Object.fromEntries(
  [...readFileSync('docs/tutorial.md', 'utf8').matchAll(/^```ts\n\/\/ (\S+)\n(.*?)^```/gms)].map(
    ([, path, code]) => [path, code],
  ),
);

export function checkTutorial(root, tarball) {
  mkdirSync(root);
  for (const [index, { cli, flags, type }] of SCAFFOLDS.entries()) {
    const folder = join(root, `app${index}`);
    const run = (command, cwd = folder) =>
      execSync(command, { cwd, stdio: ['ignore', 'inherit', 'inherit'] });
    const read = (path) => readFileSync(join(folder, path), 'utf8');
    run(
      `npx -y @nestjs/cli@${cli} new app${index} --skip-git --skip-install --package-manager npm ${flags} >/dev/null`,
      root,
    );
    run(`npm install --no-audit --no-fund --loglevel=error ${tarball} class-validator class-transformer`);
    // The second time must change nothing.
    for (let count = 0; count < 2; count++) run('npx nest add nest-mcp-server --skip-install');
    run('npx nest g -c nest-mcp-server tool cars');
    run('npx nest g -c nest-mcp-server tool billing/sendInvoice');
    assert.deepEqual(JSON.parse(read('nest-cli.json')).compilerOptions.plugins, ['nest-mcp-server']);
    assert.match(
      read('src/app.module.ts'),
      /imports: \[McpModule.forRoot\(\)\].*AppService, CarsTools, SendInvoiceTools/s,
    );
    const e2e = FILES['src/cars/cars.tools.spec.ts'].replace('./cars', '../src/cars/cars');
    writeFiles(folder, { ...FILES, 'test/cars.e2e-spec.ts': e2e }, type);
    for (const script of ['build', 'test', 'test:e2e']) run(`npm run ${script}`);
    console.log(`The tutorial works on Nest ${cli}, as ${type}`);
  }
}
