import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it } from '@jest/globals';
import { UseGuards } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import {
  Cancellation,
  Elicitation,
  McpException,
  McpLog,
  McpModule,
  McpRegistry,
  Roots,
  Tool,
} from 'nest-mcp-server';
import { McpTestClient } from 'nest-mcp-server/testing';
import { afterThisTest, until } from './support/app.js';

class Tools {
  wasCancelled = false;

  @Tool() async ask(elicitation: Elicitation, roots: Roots, log: McpLog) {
    const { action } = await elicitation.form({ message: 'Sure?' });
    const [root] = await roots.list();
    log.debug('asked');
    return `${action} ${root.uri}`;
  }

  @Tool({ scopes: ['write'] }) write() {
    return 'written';
  }

  @Tool() hang({ signal }: Cancellation) {
    return new Promise(() => signal.addEventListener('abort', () => (this.wasCancelled = true)));
  }
}

async function compile() {
  const auth = {
    resource: 'https://example.com/mcp',
    authorizationServers: ['https://example.com'],
    verifier: () => undefined,
  };
  const guard = {
    provide: APP_GUARD,
    useValue: { canActivate: (context) => context.switchToHttp().getRequest().user?.id === 'ann' },
  };
  const app = await Test.createTestingModule({
    imports: [McpModule.forRoot({ auth, pageSize: 1 })],
    providers: [Tools, guard],
  }).compile();
  afterThisTest(() => app.close());
  return app;
}
const caller = { user: { id: 'ann' } };

describe.each(['stateless', 'session'] as const)('McpTestClient in the %s era', (era) => {
  it('takes a whole answer for what it says, and header names in any case', async () => {
    const options = {
      era,
      caller: { ...caller, headers: { 'X-Tenant': 't' } },
      roots: [{ uri: 'file:///a' }],
    };
    const app = await compile();
    const client = await McpTestClient.connect(app, { ...options, elicitation: [{ action: 'decline' }] });
    app
      .get(McpRegistry)
      .addTool({ name: 'tenant' }, (_args, { connection }) => connection.request.headers['x-tenant']);
    expect([(await client.callTool('ask')).text, (await client.callTool('tenant')).text]).toEqual([
      'decline file:///a',
      't',
    ]);
  });

  it('acts as a caller, under the real guards and scopes', async () => {
    const app = await compile();
    const write = async (as) =>
      (await (await McpTestClient.connect(app, { era, caller: as })).callTool('write')).text;
    const auth = { scopes: ['write'] };
    expect([await write({ ...caller, auth }), await write({ auth })]).toEqual([
      'written',
      'Forbidden resource',
    ]);
    await expect(write(caller)).rejects.toBeInstanceOf(McpException);
  });

  it('plays its script, records what it is sent, and says where the script ends', async () => {
    const app = await compile();
    const client = await McpTestClient.connect(app, {
      era,
      caller,
      elicitation: ['accept'],
      roots: [{ uri: 'file:///a' }],
    });
    expect((await client.callTool('ask')).text).toBe('accept file:///a');
    expect([client.logs, client.questions.map(({ method }) => method)]).toEqual([
      [{ level: 'debug', logger: 'ask', data: 'asked' }],
      ['elicitation/create', 'roots/list'],
    ]);
    await expect(client.callTool('ask')).rejects.toThrow(
      'The test has no answer for elicitation/create number 2: "Sure?"',
    );
    app.get(McpRegistry).addTool({ name: 'added' }, () => '');
    expect((await client.contract()).tools.map(({ name }) => name)).toEqual([
      'added',
      'ask',
      'hang',
      'write',
    ]);
    expect(client.notifications.at(-1)!.method).toBe('notifications/tools/list_changed');
  });

  it('cancels a call', async () => {
    const app = await compile();
    const client = await McpTestClient.connect(app, { era, caller });
    await expect(client.callTool('hang', {}, AbortSignal.timeout(20))).rejects.toThrow();
    await until(() => app.get(Tools).wasCancelled);
    await client.close();
  });
});

it('says so if the app has no McpModule', async () => {
  await expect(McpTestClient.connect(await Test.createTestingModule({}).compile())).rejects.toThrow(
    'import McpModule',
  );
});

it.each(['session', 'stateless'] as const)("keeps a guard's enterWith from the next %s call", async (era) => {
  const storage = new AsyncLocalStorage();
  class Roles {
    @UseGuards({ canActivate: () => (storage.enterWith('admin'), true) })
    @Tool()
    enter() {
      return storage.getStore();
    }
    @Tool() peek() {
      return storage.getStore() ?? 'nobody';
    }
  }
  const app = await Test.createTestingModule({
    imports: [McpModule.forRoot()],
    providers: [Roles],
  }).compile();
  afterThisTest(() => app.close());
  const client = await McpTestClient.connect(app, { era });
  const results = await Promise.all([client.callTool('enter'), client.callTool('peek')]);
  expect(results.map(({ text }) => text)).toEqual(['admin', 'nobody']);
});
