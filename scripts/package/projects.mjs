import { execSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const run = (command, cwd) => execSync(command, { cwd, stdio: 'inherit' });
export const output = (command, cwd) => execSync(command, { cwd, stdio: 'pipe', encoding: 'utf8' });
export const nest = (version, ...names) => names.map((name) => `@nestjs/${name}@${version}`).join(' ');

export const install = (folder, packages) =>
  run(
    `npm install --no-audit --no-fund --loglevel=error @types/node@26 reflect-metadata rxjs class-validator class-transformer ${packages}`,
    folder,
  );

/** A CommonJS project imports its files without an extension. */
export function writeFiles(folder, files, type = 'module') {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    writeFileSync(join(folder, path), type === 'module' ? text : text.replaceAll(".js';", "';"));
  }
}
