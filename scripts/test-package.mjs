// Installs the packed module into new apps outside the checkout, with none of the optional libraries.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkBuilds } from './package/builds.mjs';
import { checkTutorial } from './package/tutorial.mjs';
import { checkPeers } from './package/peers.mjs';
import { install, nest, run, writeFiles } from './package/projects.mjs';

const root = mkdtempSync(join(tmpdir(), 'nest-mcp-package-'));

const firstExample = (page) => /^```ts\n(.*?)^```/ms.exec(readFileSync(page, 'utf8'))[1];

const { peerDependenciesMeta } = JSON.parse(readFileSync('package.json', 'utf8'));

const APPS = [
  {
    type: 'commonjs',
    packages: `${nest('11.1.4', 'common', 'core', 'platform-express', 'testing')} @nestjs/cli@11 typescript@5 jest@30 ts-jest@29 @types/jest@30`,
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
    packages: `${nest('12', 'common', 'core', 'platform-express', 'testing', 'cli')} typescript@6.0 vitest@5 @vitest/coverage-v8@5`,
    runner: 'vitest run --dir src --coverage --coverage.include=src/*.ts --coverage.reporter=json',
    types: 'vitest/globals',
    files: {
      'vitest.config.ts': `import { mcpVitePlugin } from 'nest-mcp-server/plugin';\nexport default { plugins: [mcpVitePlugin()], test: { globals: true } };`,
    },
  },
];

const SOURCES = {
  'src/app.module.ts': firstExample('README.md'),
  'src/weather.tools.ts': firstExample('docs/compiler-plugin.md'),
  'src/root.module.ts': `
import { Module } from '@nestjs/common';
import { AppModule } from './app.module.js';
import { WeatherTools } from './weather.tools.js';
@Module({ imports: [AppModule], providers: [WeatherTools] })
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
import { McpAppsModule } from 'nest-mcp-server/apps';
import { McpTestClient } from 'nest-mcp-server/testing';
import { RootModule } from './root.module.js';
// Nest 11's Jest cannot load a dependency that is ESM only.
it('loads the libraries for views and for HTTP bodies', async () => {
  expect(McpAppsModule).toBeDefined();
  const app = (await Test.createTestingModule({ imports: [RootModule] }).compile()).createNestApplication();
  await app.listen(0, '127.0.0.1');
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  const { status } = await fetch(\`\${await app.getUrl()}/mcp\`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }),
  });
  await app.close();
  expect(status).toBe(200);
});
it('serves both examples', async () => {
  const app = await Test.createTestingModule({ imports: [RootModule] }).compile();
  const client = await McpTestClient.connect(app);
  expect((await client.callTool('greet', { name: 'Ann' })).text).toBe('Hello, Ann!');
  expect((await client.callTool('forecast', { city: 'Oslo', days: 1 })).structuredContent).toEqual({ city: 'Oslo', days: 1 });
  await app.close();
});`,
};

function check({ type, packages, runner, types, files }, tarball) {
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
  writeFiles(folder, all, type);
  install(folder, `${packages} ${tarball}`);
  const strays = Object.keys(peerDependenciesMeta).filter(
    (peer) => peer !== 'typescript' && existsSync(join(folder, 'node_modules', peer)),
  );
  if (strays.length > 0) throw new Error(`Optional peers were installed: ${strays}`);
  for (const command of ['npx nest build', 'node dist/main.js', `npx ${runner}`]) run(command, folder);
  if (
    runner.includes('coverage') &&
    !readFileSync(join(folder, 'coverage/coverage-final.json'), 'utf8').includes('/src/weather.tools.ts')
  )
    throw new Error('A file with tools is missing from the coverage');
}

try {
  run(`npm pack --ignore-scripts --loglevel=error --pack-destination ${root}`);
  const tarball = join(root, readdirSync(root)[0]);
  run(`npx publint run ${tarball} --strict`);
  run(`npx attw ${tarball} --format ascii`);
  for (const app of APPS) check(app, tarball);
  checkTutorial(join(root, 'tutorial'), tarball);
  checkBuilds(join(root, 'builds'), tarball);
  checkPeers(join(root, 'peers'), tarball);
  console.log('The package works in every app');
} finally {
  rmSync(root, { recursive: true, force: true });
}
