import { describe, expect, it } from '@jest/globals';
import { SetMetadata } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { McpNotifier, McpRegistry, ResourceTemplate } from 'nest-mcp-server';
import { z } from 'zod';
import { startApp, until } from './support/app.js';
import { accept, CLIENTS, connect } from './support/clients.js';
import { META, session, stateless } from './support/wire.js';

class Docs {
  @ResourceTemplate({ uriTemplate: 'doc://{id}' }) doc() {
    return 'text';
  }
}

const start = async (options = {}) => {
  const started = await startApp({ providers: [Docs], ...options });
  return { ...started, notifier: started.app.get(McpNotifier), registry: started.app.get(McpRegistry) };
};
const drain = async (stream) => {
  const messages: any[] = [];
  for (let message; (message = await stream.next());) messages.push(message);
  return messages;
};

describe('notifications', () => {
  it('reach a session on its newest stream, for what it subscribed to', async () => {
    const { url, notifier, registry } = await start();
    const [client, other] = [await session(url), await session(url)];
    await client.request('resources/subscribe', { uri: 'doc://early' });
    const streams = [await client.listen(), await client.listen(), await other.listen()];
    for (const uri of ['doc://late', 'doc://dropped']) await client.request('resources/subscribe', { uri });
    await client.request('resources/unsubscribe', { uri: 'doc://dropped' });
    expect((await client.request('resources/subscribe', { uri: 'nope://x' })).error.code).toBe(-32002);
    for (const id of ['early', 'late', 'dropped', 'unwatched']) await notifier.resourceUpdated(`doc://${id}`);
    for (const name of ['a', 'b']) registry.addTool({ name }, () => name);
    await Promise.all([client.end(), other.end()]);
    const received = await Promise.all(
      streams.map(async (stream) => (await drain(stream)).map(({ method, params }) => params.uri ?? method)),
    );
    expect(received).toEqual([
      [],
      ['doc://early', 'doc://late', 'notifications/tools/list_changed'],
      ['notifications/tools/list_changed'],
    ]);
  });

  it('reach a listening client by its filter, after the acknowledgement and until a graceful end', async () => {
    const { url, notifier, registry, close } = await start();
    const notifications = {
      promptsListChanged: true,
      toolsListChanged: false,
      resourceSubscriptions: ['doc://a', 'nope://x'],
      unknown: true,
    };
    const stream = await stateless(url).stream('subscriptions/listen', { notifications }, { id: 'sub' });
    const _meta = { [`${META}subscriptionId`]: 'sub' };
    expect((await stream.next()).params).toEqual({
      _meta,
      notifications: { promptsListChanged: true, resourceSubscriptions: ['doc://a'] },
    });
    registry.addTool({ name: 'tool' }, () => '');
    registry.addPrompt({ name: 'prompt' }, () => '');
    expect(await stream.next()).toEqual({
      jsonrpc: '2.0',
      method: 'notifications/prompts/list_changed',
      params: { _meta },
    });
    for (const uri of ['doc://b', 'doc://a']) await notifier.resourceUpdated(uri);
    const [rest] = await Promise.all([drain(stream), close()]);
    expect(rest).toMatchObject([
      { params: { _meta, uri: 'doc://a' } },
      { id: 'sub', result: { resultType: 'complete', _meta } },
    ]);
  });

  it('reach the official stateless client', async () => {
    const { url, notifier } = await start();
    const client = await connect('stateless', url);
    const subscription = await client.listen({ resourceSubscriptions: ['doc://a'] });
    await notifier.resourceUpdated('doc://a');
    await until(() => client.notifications.length > 0);
    expect(client.notifications).toMatchObject([
      { method: 'notifications/resources/updated', params: { uri: 'doc://a' } },
    ]);
    await subscription.close();
  });
});

describe.each(CLIENTS)('McpRegistry, through the %s client', (kind) => {
  it('adds and removes definitions of every kind', async () => {
    const { url, registry } = await start();
    const client = await connect(kind, url, { elicit: () => accept() });
    expect((await client.listTools()).tools).toEqual([]);
    registry.addTool(
      { name: 'double', inputSchema: z.object({ n: z.number() }) },
      async ({ n }, { elicitation }) => `${n * 2} ${(await elicitation.form({ message: 'Sure?' })).action}`,
    );
    registry.addPrompt({ name: 'hello' }, () => 'Hello');
    registry.addResource({ name: 'fixed', uri: 'run://fixed' }, () => 'fixed');
    registry.addResourceTemplate({ name: 'any', uriTemplate: 'run://{id}{?q}' }, (variables) => variables);

    expect((await client.listTools()).tools).toMatchObject([{ name: 'double' }]);
    expect(await client.text('double', { n: '2' })).toBe('4 accept');
    expect((await client.getPrompt({ name: 'hello' })).messages[0].content.text).toBe('Hello');
    const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
    expect([await read('run://fixed'), await read('run://7?q=a')]).toEqual(['fixed', '{"id":"7","q":"a"}']);
    expect(() => registry.addTool({ name: 'double' }, () => '')).toThrow('is already defined');

    expect([
      registry.removeTool('double'),
      registry.removeTool('double'),
      registry.removePrompt('hello'),
      registry.removeResource('run://fixed'),
    ]).toEqual([true, false, true, true]);
    expect(await read('run://fixed')).toBe('{"id":"fixed"}');
    registry.removeResourceTemplate('run://{id}{?q}');
    expect(registry.list().map(({ name }) => name)).toEqual(['doc']);
    await expect(client.call('double', { n: 1 })).rejects.toMatchObject({ code: -32602 });
  });

  it('passes run-time definitions through global guards, with their own metadata', async () => {
    const guard = { canActivate: (context) => !new Reflector().get('admin', context.getHandler()) };
    const { url, registry } = await start({ configure: (app) => app.useGlobalGuards(guard) });
    registry.addTool({ name: 'open' }, () => 'in');
    registry.addTool({ name: 'closed', decorators: [SetMetadata('admin', true)] }, () => 'in');
    const client = await connect(kind, url);
    expect([await client.text('open'), await client.text('closed')]).toEqual(['in', 'Forbidden resource']);
  });
});
