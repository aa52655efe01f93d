// What is measured. `start` takes the clients and returns their operations, each of which checks its own reply.
// `profile` configures every server and `ours` only this module's. `peers` names those that can serve the path.
import { check, INITIALIZE } from './load/client.js';
import { converse } from './load/converse.js';
import { listenOnMany } from './load/listeners.js';
import { DESCRIPTION, FAILURE, linesOf, WATCHED, work } from './workload.js';

const request = (method, params, expected, echoed = expected) => ({
  start: (clients, contender) =>
    clients.map((client) => {
      const send = client.prepare(method, params);
      return async () => check(await send(), contender.isLimit ? echoed : expected);
    }),
});
const call = (name, args, expected = work[name](args)) => ({
  ...request('tools/call', { name, arguments: args }, expected, JSON.stringify(args).slice(0, 20)),
  hasLimit: true,
});
const list = (last) => request('tools/list', {}, `filler_${last}`);
const SEARCH = { city: 'Lisbon', seats: 4, automatic: true };
const small = call('search', SEARCH);
/** The limit is the same method as a REST route, in an app that has no MCP at all. */
const guarded = (profile) => ({
  server: 'guarded',
  // Its calls are slow, and run much more code.
  warmFactor: 10,
  profile,
  peers: ['rekog'],
  hasLimit: true,
  start: (clients, contender) =>
    contender.isLimit
      ? clients.map(
          (client) => async () =>
            check(
              await client
                .connection()
                .request('POST', client.headers, JSON.stringify(SEARCH), undefined, '/cars/search'),
              work.search(SEARCH),
            ),
        )
      : small.start(clients, contender),
});
const boot = (profile) => ({
  ...small,
  profile: { boots: true, ...profile },
  eras: ['session'],
  isBoot: true,
});
const large = call('order', { lines: linesOf(500) });
const elicitation = {
  // fastmcp asks on the GET stream, which this client does not open.
  peers: ['rekog', 'tmcp', 'sdk2', 'sdk1'],
  profile: { streams: true },
  start: (clients) =>
    clients.map((client) => async () => {
      const message = await converse(client, 'ask', {});
      if (message.result?.content[0].text !== 'first+second') throw new Error(JSON.stringify(message));
    }),
};

export const PATHS = [
  { name: 'guarded app, provider tool', ...guarded({ isRoute: false }), isHeadline: true },
  { name: 'guarded app, route tool', ...guarded({ isRoute: true }), isHeadline: true },
  { name: 'guarded app, route tool with 500 rows', ...guarded({ isRoute: true, rows: 500 }), clients: 4 },
  { name: 'small call, DTO', ...small, isHeadline: true, hasBare: true, roundsFactor: 2 },
  { name: 'small call, parameters', ...small, ours: { schema: 'parameters' } },
  { name: 'small call, Zod', ...small, ours: { schema: 'zod' } },
  { name: 'small call, plugin', ...small, ours: { schema: 'plugin' } },
  {
    name: 'email, UUID and transform',
    ...call(
      'register',
      { email: 'ann.lee@example.com', id: '7c9e6679-7425-40de-944b-e07fc1f90ae7', name: ' Ann ' },
      'welcome Ann!',
    ),
  },
  { name: '500 objects, DTO', ...large, isHeadline: true },
  { name: '500 objects, Zod', ...large, ours: { schema: 'zod' } },
  { name: '500 objects, plugin', ...large, ours: { schema: 'plugin' } },
  {
    name: '1 MB of structured output',
    ...request('tools/call', { name: 'export', arguments: { rows: 14_000 } }, 'article-13999-'),
    hasLimit: true,
    clients: 2,
  },
  { name: 'list of 50', ...list('0041'), isHeadline: true },
  { name: 'list of 50, filtered', ...list('0041'), profile: { filtered: true } },
  { name: 'list of 1,000', ...list('0991'), profile: { tools: 1000 }, clients: 2 },
  { name: 'list of 1,000, filtered', ...list('0991'), profile: { tools: 1000, filtered: true }, clients: 2 },
  {
    name: 'last of 500 templates',
    ...request('resources/read', { uri: 'bench://collection-499/42' }, work.template(499, 42)),
    profile: { templates: 500 },
  },
  {
    name: 'prompt',
    ...request('prompts/get', { name: 'trip', arguments: { city: 'Oslo' } }, work.prompt({ city: 'Oslo' })),
  },
  {
    name: 'failing call',
    ...request('tools/call', { name: 'fail', arguments: {} }, FAILURE, '"result":{}'),
    hasLimit: true,
  },
  {
    name: '100 progress updates',
    ...request(
      'tools/call',
      { name: 'progress', arguments: {}, _meta: { progressToken: 1 } },
      '"progress":100',
    ),
    profile: { streams: true },
  },
  { name: 'three rounds of questions', ...elicitation, isHeadline: true },
  {
    name: 'three rounds of questions, replayed',
    ...elicitation,
    ours: { mrtrMode: 'replay' },
    eras: ['stateless'],
  },
  { name: 'two hooks', ...small, ours: { hooks: true }, peers: [] },
  { name: 'a token of McpOAuthModule', ...small, ours: { signIn: true }, peers: [] },
  {
    name: 'a view of 300 KB',
    ...request('resources/read', { uri: 'ui://views/show/a.html' }, 'mcp-app'),
    ours: { view: true },
    peers: [],
    clients: 4,
  },
  { name: 'list of 50, one with a view', ...list('0041'), ours: { view: true }, peers: ['rekog', 'tmcp'] },
  { name: 'global guard', ...small, profile: { guarded: true }, peers: ['rekog'] },
  { name: 'request scope', ...small, profile: { scoped: true }, peers: ['rekog'] },
  { name: 'injected framework type', ...small, ours: { ambient: true } },
  { name: 'JWT auth', ...small, profile: { jwt: true }, peers: ['rekog', 'tmcp', 'sdk2', 'sdk1'] },
  {
    name: 'initialize',
    ...request('initialize', INITIALIZE, 'serverInfo', 'clientInfo'),
    hasLimit: true,
    profile: { fresh: true },
    eras: ['session'],
    isBare: true,
  },
  {
    name: 'broadcast to 1,000 streams',
    profile: { streams: true, fresh: true },
    peers: ['tmcp', 'sdk2', 'sdk1'],
    clients: 1,
    hasLimit: true,
    async start([client], contender) {
      const listeners = await listenOnMany(client, 1000, WATCHED, contender);
      const send = client.prepare('tools/call', { name: 'broadcast', arguments: {} });
      return [() => Promise.all([listeners.allNotified(), send()])];
    },
  },
  {
    name: 'stdio',
    ...small,
    hasLimit: false,
    profile: { stdio: true },
    peers: ['tmcp', 'sdk2', 'sdk1', 'fastmcp'],
  },
  { name: 'Redis store', ...small, ours: { redis: true }, peers: [] },
  {
    name: 'small call, 10 tools',
    ...small,
    profile: { tools: 10 },
    beside: { tools: 1000 },
    hasLimit: false,
    peers: [],
  },
  {
    name: 'search in 1,000 tools that all match',
    profile: { tools: 1000, search: true },
    beside: { search: false },
    peers: [],
    eras: ['stateless'],
    // Beside it, a small call.
    start: (clients, contender) =>
      (contender.name === 'beside'
        ? small
        : request(
            'tools/call',
            { name: 'search_tools', arguments: { query: `${DESCRIPTION} 0991` } },
            'filler_0991',
          )
      ).start(clients, contender),
  },
  { name: 'boot with 50 tools', ...boot({}), isHeadline: true, roundsFactor: 2, peers: ['rekog'] },
  {
    name: 'boot with 50 tools over stdio',
    ...boot({ stdio: true }),
    isHeadline: true,
    roundsFactor: 2,
    peers: [],
  },
  { name: 'boot with 1,000 tools', ...boot({ tools: 1000 }) },

  {
    name: '37 objects, not ASCII',
    ...call(
      'order',
      { lines: linesOf(37).map((line) => ({ ...line, sku: `Größe 大 ${line.sku} 🚗` })) },
      'total 181',
    ),
  },
  { name: '8,000 objects', ...call('order', { lines: linesOf(8000) }), clients: 2 },
  {
    name: '100 KB of text',
    ...call('search', { city: 'line "one"\n'.repeat(9000), seats: 1, automatic: false }, ':1:false'),
  },
  // Inputs that nothing was tuned to.
  { name: 'a tool that waits', ...small, profile: { waits: true } },
  {
    name: '2,500 objects, not ASCII',
    ...call('order', { lines: linesOf(2500).map((line) => ({ ...line, sku: `№ {${line.sku}} [é]` })) }),
    clients: 4,
  },
  {
    name: '20 rows of structured output',
    ...request('tools/call', { name: 'export', arguments: { rows: 20 } }, 'article-19-'),
    hasLimit: true,
  },
];
