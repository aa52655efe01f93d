// Each subpath with the oldest and the newest version that it claims, and with one that it must refuse.
import assert from 'node:assert/strict';
import { PEERS } from '../../.build/lib/utils/peers.js';
import { install, nest, output, run, writeFiles } from './projects.mjs';

const APP = `
import 'reflect-metadata';
import { deepStrictEqual as same } from 'node:assert';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import ioredis from 'ioredis';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { Command, CommandRunner } from 'nest-commander';
import { McpModule, McpOperations, McpRegistry } from 'nest-mcp-server';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { McpCliModule } from 'nest-mcp-server/cli';
import { JwtVerifier } from 'nest-mcp-server/jwt';
import { McpOtelModule } from 'nest-mcp-server/otel';
import { mcpVitePlugin } from 'nest-mcp-server/plugin';
import { RedisMcpStore } from 'nest-mcp-server/redis';
import { McpTestClient } from 'nest-mcp-server/testing';
import { startRedis } from '${new URL('../../.build/test/support/redis-server.js', import.meta.url)}';

const redis = await startRedis();
process.on('exit', () => redis.signal('SIGKILL'));
class Hello extends CommandRunner { async run() { console.log('hello'); } }
Command({ name: 'hello' })(Hello);
class App {}
const store = new RedisMcpStore(new ioredis.Redis(redis.url, { lazyConnect: true }));
const tasks = new BullMqTaskRunner({ connection: redis.url, context: 'user' });
const mcp = McpModule.forRoot({ store, tasks, requestStateSecret: 'x'.repeat(32) });
Module({ imports: [mcp, McpOtelModule, McpCliModule], providers: [Hello] })(App);
const app = await NestFactory.createApplicationContext(App, { logger: ['error'] });
app.get(McpRegistry).addTool({ name: 'job', task: 'required' }, () => 'done');
const client = await McpTestClient.connect(app, { tasks: true });
same([(await client.callTool('job')).text, (await client.callTool('hello')).text], ['done', 'hello']);
same((await app.get(McpOperations).health()).problems, []);

const { publicKey, privateKey } = await generateKeyPair('RS256');
const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
const server = createServer((_request, response) => response.end(keys));
await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
const issuer = 'http://127.0.0.1:' + server.address().port;
const token = await new SignJWT({ iss: issuer, aud: issuer, sub: 'ann' }).setProtectedHeader({ alg: 'RS256' }).setExpirationTime('1m').sign(privateKey);
same((await new JwtVerifier({ issuer, jwksUri: issuer }).verify(token, { resource: issuer })).subject, 'ann');

same(mcpVitePlugin().transform(readFileSync('tools.ts', 'utf8'), process.cwd() + '/tools.ts').code.includes('"name":"city"'), true);
await app.close();
await redis.remove();
process.exit();
`;

export function checkPeers(folder, tarball) {
  const versions = (pick) =>
    Object.entries(PEERS)
      .map(([name, range]) => `${name}@${range[pick]}`)
      .join(' ');
  const sets = {
    oldest: `${nest('11', 'common', 'core')} ${versions(0)}`,
    newest: `${nest('12', 'common', 'core')} ${versions(1)}`,
    refused: `${nest('12', 'common', 'core')} ioredis@4 typescript@7 jose@4`,
  };
  for (const [name, packages] of Object.entries(sets)) {
    const project = `${folder}-${name}`;
    writeFiles(project, {
      'package.json': { name: 'app', private: true, type: 'module' },
      'tsconfig.json': {
        compilerOptions: { module: 'nodenext', target: 'ES2022', experimentalDecorators: true },
      },
      'tools.ts':
        "import { Tool } from 'nest-mcp-server';\nexport class Tools { @Tool() find(city: string) {} }",
      'app.js': APP,
    });
    install(project, `${packages} ${tarball}`);
    if (name !== 'refused') run('node app.js', project);
    else
      for (const subpath of ['redis', 'plugin', 'jwt'])
        assert.throws(
          () => output(`node -e "import('nest-mcp-server/${subpath}')"`, project),
          new RegExp(`/${subpath} works with .* to 6.x, and this app has`),
        );
    console.log(`The ${name} peers behave as the README says`);
  }
}
