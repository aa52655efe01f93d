import { expect, it } from '@jest/globals';
import { UseGuards } from '@nestjs/common';
import { Elicitation, McpRegistry, Tool, ToolArg } from 'nest-mcp-server';
import { McpToolSearchModule } from 'nest-mcp-server/tool-search';
import { TaskTools } from './apps/workload/task-tools.js';
import { accept, connect, ERAS } from './support/clients.js';
import { serve } from './support/serve.js';
import { taskClient } from './support/task-client.js';
import { stateless } from './support/wire.js';

const READS = { annotations: { readOnlyHint: true } };
let bookings = 0;

class Catalog {
  @Tool({ ...READS, description: 'Lists unpaid invoices', tags: ['billing'] }) getOpenInvoices() {
    return 'invoices';
  }
  @Tool({ ...READS, description: '查询城市的天气预报' }) forecast() {}
  @Tool({ description: 'Deletes secret invoices', tags: ['vault'] }) secretPurge() {}
  @Tool() @UseGuards({ canActivate: () => false }) guarded() {}
  @Tool({ scopes: ['admin'] }) scoped() {}
  @Tool({ meta: { ui: { resourceUri: 'ui://a' } } }) withView() {}
  @Tool({ meta: { ui: { visibility: ['app'] } } }) forTheView() {}
  @Tool() pinned() {}

  @Tool()
  async book(@ToolArg('car') car: string, elicitation: Elicitation) {
    bookings++;
    return `${car} ${(await elicitation.form({ message: 'Sure?' })).action}`;
  }
}

const auth = {
  resource: 'http://localhost/mcp',
  authorizationServers: ['http://localhost'],
  verifier: () => ({ scopes: [] }),
};
const headers = { authorization: 'Bearer a' };

async function start() {
  const mcp = { auth, filter: ({ name }) => !name.startsWith('secret') };
  const { app, url } = await serve([Catalog, TaskTools], {
    mcp,
    imports: [McpToolSearchModule.forRoot({ alwaysListed: ['pinned'] })],
  });
  const client = taskClient(url, headers);
  const search = async (query, wire: any = client) =>
    (await wire.call('search_tools', { query })).result.structuredContent;
  return {
    app,
    url,
    client,
    search,
    found: async (...args: [string, any?]) => (await search(...args)).tools.map(({ name }) => name),
  };
}

it('lists the search, its dispatchers, what is pinned and what has a view, in under 2 KB with 1,000 tools', async () => {
  const { app, client } = await start();
  for (let index = 0; index < 1000; index++)
    app.get(McpRegistry).addTool({ name: `tool_${index}` }, () => {});
  const { result, raw } = await client.request('tools/list');
  expect(result.tools.map(({ name }) => name)).toEqual([
    'call_read_tool',
    'call_write_tool',
    'forTheView',
    'pinned',
    'search_tools',
    'withView',
  ]);
  expect(raw.length).toBeLessThan(2048);
});

it('finds by parts of names, word forms, scripts without spaces and near spellings', async () => {
  const { found, search } = await start();
  for (const query of ['open invoice', 'listing', 'getOpenInvoices', 'invoces'])
    expect(await found(query)).toEqual(['getOpenInvoices']);
  expect(await found('明天天气怎么样')).toEqual(['forecast']);
  expect((await search('book')).tools[0].inputSchema.required).toEqual(['car']);
});

it('finds and hints at only what the caller may see, and follows the catalog', async () => {
  const { app, url, found, search } = await start();
  const { tools, hint } = await search('zeppelin');
  expect([tools, hint.includes('billing'), /vault|secret|forTheView/.test(hint)]).toEqual([[], true, false]);
  expect(await found('invoices weather book', stateless(`${url}?toolsets=billing`, { headers }))).toEqual([
    'getOpenInvoices',
  ]);
  app.get(McpRegistry).addTool({ name: 'flyZeppelin' }, () => {});
  expect(await found('zeppelin')).toEqual(['flyZeppelin']);
});

it('dispatches behind the filter, scopes and guards, and reads only with the read dispatcher', async () => {
  const { client } = await start();
  const through = (kind, name) => client.call(`call_${kind}_tool`, { name });
  expect((await through('read', 'getOpenInvoices')).text).toBe('invoices');
  expect((await through('read', 'pinned')).text).toBe(
    'pinned is not read-only. Call it with call_write_tool.',
  );
  expect([(await through('write', 'guarded')).text, (await through('write', 'scoped')).status]).toEqual([
    'Forbidden resource',
    403,
  ]);
  for (const kind of ['read', 'write'])
    for (const name of ['secretPurge', 'forTheView', 'missing'])
      expect((await through(kind, name)).error).toEqual({ code: -32602, message: `Unknown tool: "${name}"` });
});

it.each(ERAS)('lets a dispatched tool ask a %s client, and run once', async (era) => {
  const client = await connect(era, (await start()).url, { headers, elicit: () => accept() });
  bookings = 0;
  expect([
    await client.text('call_write_tool', { name: 'book', arguments: { car: 'van' } }),
    bookings,
  ]).toEqual(['van accept', 1]);
});

it('lets a dispatched tool run as a task', async () => {
  const { client } = await start();
  expect(
    (await client.finish('call_write_tool', { name: 'largeTask', arguments: '{"length":2}' })).result
      .content[0].text,
  ).toBe('xx');
});
