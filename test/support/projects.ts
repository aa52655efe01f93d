import { execFile, spawn } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { promisify } from 'node:util';

const NEST = resolve('node_modules/@nestjs/cli/bin/nest.js');

/** A Nest project inside the checkout, so that it finds the dependencies, with the built module linked in. */
export function createProject(
  name: string,
  { sources, files = {}, type = 'module', builder = {}, compilerOptions = {} }: any,
) {
  const root = resolve('.build/projects', name);
  const write = (path, content) => {
    mkdirSync(dirname(`${root}/${path}`), { recursive: true });
    writeFileSync(`${root}/${path}`, typeof content === 'string' ? content : JSON.stringify(content));
  };
  rmSync(root, { recursive: true, force: true });
  mkdirSync(`${root}/node_modules/nest-mcp-server`, { recursive: true });
  cpSync('package.json', `${root}/node_modules/nest-mcp-server/package.json`);
  symlinkSync(resolve('dist'), `${root}/node_modules/nest-mcp-server/dist`, 'junction');
  if (sources) cpSync(sources, `${root}/src`, { recursive: true });
  write('package.json', { name, type });
  write('nest-cli.json', {
    sourceRoot: 'src',
    compilerOptions: { plugins: ['nest-mcp-server'], ...builder },
  });
  const decorators = { experimentalDecorators: true, emitDecoratorMetadata: true, isolatedModules: true };
  const checks = { strictNullChecks: true, strict: false, skipLibCheck: true, types: ['node'] };
  write('tsconfig.json', {
    compilerOptions: {
      module: 'nodenext',
      target: 'ES2023',
      rootDir: 'src',
      outDir: 'dist',
      removeComments: true,
      ...decorators,
      ...checks,
      ...compilerOptions,
    },
    include: ['src'],
  });
  for (const [path, content] of Object.entries(files)) write(path, content);
  const run = (...args) =>
    promisify(execFile)(process.execPath, args, {
      cwd: root,
      env: { ...process.env, NO_COLOR: '1', NODE_PATH: `${root}/node_modules` },
    });
  return {
    root,
    write,
    run,
    read: (path) => readFileSync(`${root}/${path}`, 'utf8'),
    build: () => run(NEST, 'build'),
    watch: () => spawn(process.execPath, [NEST, 'build', '--watch'], { cwd: root, stdio: 'ignore' }),
  };
}
