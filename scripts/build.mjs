// Nest 12 apps are ESM and Nest 11 apps are CommonJS, so the package ships both.
// The files are joined, since Node takes longer to load hundreds of them than the module takes to start.
import { execSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { build } from 'rolldown';

const COMPILED = resolve('.build/lib');
const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.values(exports).flatMap(
  (target) => /dist\/esm\/(.*)\.js/.exec(target.import?.default)?.[1] ?? [],
);

for (const folder of [COMPILED, 'dist/esm', 'dist/cjs']) rmSync(folder, { recursive: true, force: true });
execSync(`npx tsc --outDir .build/lib`, { stdio: 'inherit' });
for (const format of ['esm', 'cjs']) {
  const dir = `dist/${format}`;
  // The types, and the files that must stay CommonJS.
  cpSync(COMPILED, dir, {
    recursive: true,
    filter: (path) => statSync(path).isDirectory() || !path.endsWith('.js'),
  });
  await build({
    input: Object.fromEntries(
      [...entries, 'schematics/index'].map((name) => [name, `${COMPILED}/${name}.js`]),
    ),
    platform: 'node',
    external: (id) => id.endsWith('.cjs') || !(id.startsWith('.') || isAbsolute(id)),
    output: {
      dir,
      format,
      keepNames: true,
      comments: false,
      chunkFileNames: 'shared/[name].js',
      entryFileNames: '[name].js',
    },
  });
}
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
