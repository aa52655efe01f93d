// Nest 12 apps are ESM and Nest 11 apps are CommonJS, so the package ships both.
import { execFile } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const compile = (...flags) => promisify(execFile)(process.execPath, [tsc, ...flags]);

for (const folder of ['dist/esm', 'dist/cjs']) rmSync(folder, { recursive: true, force: true });
try {
  await Promise.all([
    compile(),
    compile('--module', 'commonjs', '--moduleResolution', 'bundler', '--outDir', 'dist/cjs'),
  ]);
} catch (error) {
  console.error(error.stdout || error);
  process.exit(1);
}
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
