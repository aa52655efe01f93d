import { once } from 'node:events';
import { createServer } from 'node:http';
import { Inject } from '@nestjs/common';
import * as mcp from '../../dist/esm/index.js';
import {
  ANSWER_SCHEMA,
  DESCRIPTION,
  FAILURE,
  fillers,
  ISSUER,
  RESOURCE,
  profile,
  PROGRESS_STEPS,
  QUESTIONS,
  searchLater,
  templateIndexes,
  templateOf,
  WATCHED,
  work,
} from '../workload.js';
import { Order, Registration, searchDto } from './dtos.js';
import { createApp, createModule, method } from './nest-app.js';
import { ready } from './probe.js';

const { zodSchemas } = profile.schema === 'zod' ? await import('../zod-tools.js') : {};

class Tools {}
const tool = (name, parameters, body, options) =>
  method(Tools, name, [mcp.Tool({ description: DESCRIPTION, ...options })], parameters, body);
const all = (type) => [type, mcp.ToolArgs()];
const takes = (name, Dto, body, options) =>
  tool(name, [all(Dto)], body, {
    ...options,
    inputSchema: zodSchemas?.[name],
  });

if (profile.schema === 'parameters') {
  const parameters = [
    [String, mcp.ToolArg('city', { minLength: 2 })],
    [Number, mcp.ToolArg('seats', { type: 'integer', minimum: 1, maximum: 9 })],
    [Boolean, mcp.ToolArg('automatic')],
  ];
  tool('search', parameters, (city, seats, automatic) => work.search({ city, seats, automatic }));
} else if (profile.ambient) {
  Inject(mcp.Cancellation)(Tools.prototype, 'cancellation');
  takes('search', searchDto(), function (args) {
    this.cancellation.throwIfRequested();
    return work.search(args);
  });
} else {
  takes('search', searchDto(), (args) => (profile.waits ? searchLater(args) : work.search(args)));
}
takes('order', Order, (args) => work.order(args));
takes('register', Registration, (args) => work.register(args));
tool('export', [[Number, mcp.ToolArg('rows', { type: 'integer' })]], (rows) => work.export({ rows }), {
  outputSchema: Order,
});
tool('fail', [], () => {
  throw new mcp.ToolCallException(FAILURE);
});
tool('progress', [mcp.Progress], async (progress) => {
  for (let step = 1; step <= PROGRESS_STEPS; step++) await progress.report(step, PROGRESS_STEPS);
  return 'finished';
});
tool('ask', [mcp.Elicitation], async (elicitation) => {
  const words = [];
  for (const key of QUESTIONS)
    words.push((await elicitation.form({ key, message: key, schema: ANSWER_SCHEMA })).content.word);
  return words.join('+');
});
tool('broadcast', [], async () => (await app.get(mcp.McpNotifier).resourceUpdated(WATCHED), 'sent'));
const extensions = [];
if (profile.view) {
  const { McpAppsModule, McpView } = await import('../../dist/esm/apps/index.js');
  const html = `<!doctype html><script>${'draw("a car");\n'.repeat(20_000)}</script>`;
  method(Tools, 'show', [mcp.Tool({ description: DESCRIPTION }), McpView({ html })], [], () => ({}));
  extensions.push(McpAppsModule);
}
for (const name of fillers(8)) tool(name, [all(searchDto())], (args) => work.search(args));
method(Tools, 'trip', [mcp.Prompt()], [[String, mcp.PromptArg('city')]], (city) => work.prompt({ city }));
method(Tools, 'watched', [mcp.Resource({ uri: WATCHED })], [], () => 'watched');
for (const index of templateIndexes) {
  method(
    Tools,
    `template${index}`,
    [mcp.ResourceTemplate({ uriTemplate: templateOf(index) })],
    [[String, mcp.ResourceArg('id')]],
    (id) => work.template(index, id),
  );
}

const options = {
  mrtrMode: profile.mrtrMode,
  pageSize: 1000,
  maxSessions: 0,
  requestStateSecret: 'the same secret on every benchmark instance',
  filter: profile.filtered ? ({ name }) => name !== 'fail' : undefined,
};
if (profile.redis) {
  const [{ Redis }, { RedisMcpStore }] = await Promise.all([
    import('ioredis'),
    import('../../dist/esm/redis/index.js'),
  ]);
  options.store = new RedisMcpStore(new Redis(profile.redisUrl, { lazyConnect: true }));
}
if (profile.jwt) {
  const { JwtVerifier } = await import('../../dist/esm/jwt/index.js');
  const issuer = createServer((_request, response) => response.end(JSON.stringify(profile.jwks)));
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  const verifier = new JwtVerifier({ issuer: ISSUER, jwksUri: `http://127.0.0.1:${issuer.address().port}` });
  options.auth = { resource: RESOURCE, authorizationServers: [ISSUER], verifier };
}

let port = 0;
if (profile.signIn) {
  const { McpOAuthModule } = await import('../../dist/esm/oauth/index.js');
  port = await (await import('../../.build/test/support/ports.js')).freePort();
  const login = { url: '/login', authenticate: () => 'ann' };
  extensions.push(
    McpOAuthModule.forRoot({
      resource: `http://127.0.0.1:${port}/mcp`,
      secret: options.requestStateSecret,
      login,
    }),
  );
}
class Hooks {
  onRequest = (_request, next) => next();
  onCall = (_call, next) => next();
}
mcp.McpExtension()(Hooks);
if (profile.search)
  extensions.push((await import('../../dist/esm/tool-search/index.js')).McpToolSearchModule.forRoot());

const Host = profile.schema === 'plugin' ? (await import(profile.pluginTools)).Tools : Tools;
const AppModule = createModule(Host, {
  imports: [mcp.McpModule.forRoot(options), ...extensions],
  providers: [Host, ...(profile.hooks ? [Hooks] : [])],
});
const app = await (profile.stdio ? mcp.serveStdio(AppModule, { logger: ['error'] }) : createApp(AppModule));
ready(profile.stdio ? undefined : await app.listen(port, '127.0.0.1'));
