// Installs the packed module into new apps outside the checkout, with none of the optional libraries.
import { execSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const root = mkdtempSync(join(tmpdir(), 'nest-mcp-package-'));
const run = (command, cwd) => execSync(command, { cwd, stdio: 'inherit' });
const firstExample = (page) => /^```ts\n(.*?)^```/ms.exec(readFileSync(page, 'utf8'))[1];
const nest = (version, ...names) => names.map((name) => `@nestjs/${name}@${version}`).join(' ');
const { peerDependenciesMeta } = JSON.parse(readFileSync('package.json', 'utf8'));

const APPS = [
  {
    type: 'commonjs',
    install: `${nest('11.1.4', 'common', 'core', 'platform-express', 'testing')} @nestjs/cli@11 typescript@5 jest@30 ts-jest@29 @types/jest@30`,
    runner: 'jest',
    types: 'jest',
    files: {
      'jest.config.json': {
        rootDir: 'src',
        transform: { '\\.ts$': ['ts-jest', { astTransformers: { before: ['nest-mcp-server/plugin'] } }] },
      },
    },
  },
  {
    type: 'module',
    install: `${nest('12', 'common', 'core', 'platform-express', 'testing', 'cli')} typescript@6.0 vitest@4`,
    runner: 'vitest run --dir src',
    types: 'vitest/globals',
    files: {
      'vitest.config.ts': `import { mcpVitePlugin } from 'nest-mcp-server/plugin';\nexport default { plugins: [mcpVitePlugin()], test: { globals: true } };`,
    },
  },
];

const SOURCES = {
  'src/app.module.ts': firstExample('README.md'),
  'src/forecast.ts': 'export interface Forecast { city: string; days: number; unit?: string }',
  'src/root.module.ts': `
import { Injectable, Module } from '@nestjs/common';
import { Progress, Tool } from 'nest-mcp-server';
import { AppModule } from './app.module.js';
import type { Forecast } from './forecast.js';
@Injectable()
export class Weather {
${firstExample('docs/compiler-plugin.md')} }
@Module({ imports: [AppModule], providers: [Weather] })
export class RootModule {}`,
  'src/main.ts': `
import { deepStrictEqual } from 'node:assert';
import { NestFactory } from '@nestjs/core';
import { McpTestClient } from 'nest-mcp-server/testing';
import { RootModule } from './root.module.js';
void NestFactory.create(RootModule, { logger: ['error'] }).then(async (app) => {
  await app.listen(0, '127.0.0.1');
  const _meta = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} };
  const response = await fetch(\`\${await app.getUrl()}/mcp\`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'forecast' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'forecast', arguments: { city: 'Oslo' }, _meta } }),
  });
  const { result } = (await response.json()) as { result: { structuredContent: unknown } };
  deepStrictEqual(result.structuredContent, { city: 'Oslo', days: 3 });
  const [forecast] = await (await McpTestClient.connect(app)).listTools();
  deepStrictEqual(forecast.description, 'Get the forecast for a city.');
  deepStrictEqual(forecast.inputSchema, {
    type: 'object',
    properties: {
      city: { type: 'string', description: 'City name' },
      days: { type: 'number', default: 3 },
      unit: { type: 'string', enum: ['celsius', 'fahrenheit'] },
    },
    required: ['city'],
    additionalProperties: false,
  });
  await app.close();
});`,
  'src/app.spec.ts': `
import { Test } from '@nestjs/testing';
import { McpTestClient } from 'nest-mcp-server/testing';
import { RootModule } from './root.module.js';
it('serves both examples', async () => {
  const app = await Test.createTestingModule({ imports: [RootModule] }).compile();
  const client = await McpTestClient.connect(app, { elicitation: ['accept'] });
  expect((await client.callTool('greet', { name: 'Ann' })).text).toBe('Hello, Ann!');
  expect((await client.callTool('forecast', { city: 'Oslo', days: 1 })).structuredContent).toEqual({ city: 'Oslo', days: 1 });
  await app.close();
});`,
};

function check({ type, install, runner, types, files }, tarball) {
  const folder = join(root, type);
  const decorators = { experimentalDecorators: true, emitDecoratorMetadata: true, isolatedModules: true };
  const compilerOptions = {
    module: 'nodenext',
    target: 'ES2023',
    strict: true,
    skipLibCheck: true,
    rootDir: 'src',
    outDir: 'dist',
    types: ['node', types],
    ...decorators,
  };
  const all = {
    'package.json': { name: 'app', private: true, type },
    'tsconfig.json': { compilerOptions, include: ['src'] },
    'nest-cli.json': { sourceRoot: 'src', compilerOptions: { plugins: ['nest-mcp-server'] } },
    ...SOURCES,
    ...files,
  };
  for (const [path, content] of Object.entries(all)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    writeFileSync(join(folder, path), type === 'module' ? text : text.replaceAll(".js';", "';"));
  }
  run(
    `npm install --no-audit --no-fund --loglevel=error ${install} @types/node@20 reflect-metadata rxjs class-validator class-transformer ${tarball}`,
    folder,
  );
  const strays = Object.keys(peerDependenciesMeta).filter(
    (peer) => peer !== 'typescript' && existsSync(join(folder, 'node_modules', peer)),
  );
  if (strays.length > 0) throw new Error(`Optional peers were installed: ${strays}`);
  for (const command of ['npx nest build', 'node dist/main.js', `npx ${runner}`]) run(command, folder);
}

try {
  run(`npm pack --ignore-scripts --loglevel=error --pack-destination ${root}`);
  const tarball = join(root, readdirSync(root)[0]);
  run(`npx publint run ${tarball} --strict`);
  run(`npx attw ${tarball} --format ascii`);
  for (const app of APPS) check(app, tarball);
  console.log('The package works in both apps');
} finally {
  rmSync(root, { recursive: true, force: true });
}
