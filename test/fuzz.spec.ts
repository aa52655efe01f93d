import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Type } from 'class-transformer';
import * as v from 'class-validator';
import * as fc from 'fast-check';
import {
  Elicitation,
  McpRegistry,
  Prompt,
  PromptArg,
  Resource,
  Tool,
  ToolArg,
  ToolArgs,
} from 'nest-mcp-server';
import { z } from 'zod';
import { useApp } from './support/app.js';
import { accept } from './support/clients.js';
import { ALL_CAPABILITIES, META, post, session, stateless } from './support/wire.js';

const PROPERTIES = 8;
const numRuns = Math.ceil(Number(process.env.FUZZ_CASES ?? 3200) / PROPERTIES);
const check = (name, arbitraries, predicate) =>
  it(
    name,
    () =>
      fc.assert(
        fc.asyncProperty(fc.tuple(...arbitraries), (values) => predicate(...values)),
        { numRuns, seed: Number(process.env.FUZZ_SEED ?? 1) },
      ),
    numRuns * 100,
  );

class Inner {
  @v.IsOptional() @v.IsInt() n?: number;
  @v.IsOptional() @v.IsBoolean() flag?: boolean;
  @v.IsOptional() @v.IsString() text?: string;
  @v.IsOptional() @v.IsNumber({}, { each: true }) list?: number[];
}
class Outer extends Inner {
  @v.IsOptional() @v.IsDate() at?: Date;
  @v.IsOptional() @v.ValidateNested({ each: true }) @Type(() => Inner) items?: Inner[];
}
const inner = z
  .object({ n: z.int(), flag: z.boolean(), text: z.string(), list: z.array(z.number()) })
  .partial();
const outer = inner.extend({
  at: z.union([z.object({ n: z.int() }), z.array(z.int()), z.null()]).optional(),
  items: z.array(inner).optional(),
});

class Target {
  runs = 0;
  @Tool() dto(@ToolArgs() args: Outer) {
    return args;
  }
  @Tool({ inputSchema: outer }) @Tool({ name: 'json', inputSchema: z.toJSONSchema(outer) }) zod(
    @ToolArgs() args,
  ) {
    return args;
  }
  @Tool() header(@ToolArg('text', { header: 'Text', required: false }) text: string) {
    return text;
  }
  @Tool({ annotations: { idempotentHint: true } }) async ask(elicitation: Elicitation) {
    this.runs++;
    return elicitation.form({ key: 'text', message: 'Text?', schema: inner.omit({ list: true }) });
  }
  @Prompt({ name: 'dto' }) prompt(@PromptArg('n', { required: false }) n: number) {
    return `${n}`;
  }
  @Resource({ uri: 'a://b' }) resource() {
    return 'text';
  }
}

const server = useApp({ providers: [Target], mcp: { pageSize: 2, answerTimeout: 1, maxSessions: 0 } });
const prototypes = () =>
  [Object, Array, Function, Outer].map((type) => Object.getOwnPropertyNames(type.prototype));
const pristine = prototypes();
const rejections: unknown[] = [];
const onRejection = (reason) => rejections.push(reason);
let sessions;
beforeAll(async () => {
  process.on('unhandledRejection', onRejection);
  sessions = await Promise.all(
    ['2025-03-26', '2025-11-25'].map((version) => session(server.url, { version })),
  );
});
afterAll(() => void process.off('unhandledRejection', onRejection));

/** What must hold for any input at all. */
function expectSound({ status, messages, raw }, id?) {
  expect([status < 500, rejections, server.logged('error'), prototypes()]).toEqual([true, [], '', pristine]);
  const replies = messages.flat().filter((message) => message.method === undefined);
  if (status === 202) return expect(raw).toBe('');
  if (!Array.isArray(messages.at(-1))) expect(replies).toHaveLength(1);
  for (const reply of replies) {
    expect([reply.jsonrpc, 'result' in reply]).toEqual(['2.0', !reply.error]);
    if (reply.error)
      expect([Number.isInteger(reply.error.code), typeof reply.error.message]).toEqual([true, 'string']);
    if (id !== undefined) expect(reply.id).toBe(id);
  }
}

const KEYS =
  'name uri arguments cursor _meta progressToken ref type argument value context level requestId requestState inputResponses notifications resourceSubscriptions protocolVersion capabilities clientInfo taskId n flag text list at items action content __proto__ constructor toString length then'.split(
    ' ',
  );
const WORDS = [
  'dto',
  'zod',
  'json',
  'header',
  'ask',
  'a://b',
  'ref/prompt',
  'ref/resource',
  'accept',
  'debug',
  '2025-11-25',
  '',
  '5',
  'true',
  'null',
  '[1]',
  '{"n":"1"}',
  '2027-01-01',
  '__proto__',
];
const METHODS =
  'initialize ping server/discover tools/list tools/call prompts/list prompts/get resources/list resources/templates/list resources/read resources/subscribe resources/unsubscribe completion/complete logging/setLevel tasks/get tasks/update tasks/cancel notifications/cancelled constructor'.split(
    ' ',
  );
const scalar = fc.oneof(
  fc.constantFrom(...WORDS),
  fc.constantFrom(null, true, false, 0, 1, -1.5, 2 ** 53, 1e308),
  fc.string({ unit: 'binary', maxLength: 5 }),
);
const { json, object } = fc.letrec((tie) => ({
  json: fc.oneof({ maxDepth: 4 }, scalar, fc.array(tie('json'), { maxLength: 3 }), tie('object')),
  object: fc.array(fc.tuple(fc.constantFrom(...KEYS), tie('json')), { maxLength: 5 }).map(Object.fromEntries),
})) as any;
const mostly = (usual) =>
  fc.oneof({ weight: 9, arbitrary: usual }, { weight: 1, arbitrary: fc.option(json, { nil: undefined }) });
const params = fc
  .tuple(fc.constantFrom(...WORDS.slice(0, 5)), object, object)
  .map(([name, args, rest]: any) => ({
    name,
    uri: 'a://b',
    ref: { type: 'ref/prompt', name },
    argument: { name: 'n', value: '' },
    arguments: args,
    ...rest,
  }));
const envelope = fc.record({
  jsonrpc: mostly(fc.constant('2.0')),
  id: mostly(fc.nat()),
  method: mostly(fc.constantFrom(...METHODS)),
  params: mostly(params),
});
const headerValue = fc.oneof(
  fc.constantFrom(
    ...WORDS,
    ...METHODS,
    '2026-07-28',
    '=?base64?ZHRv?=',
    '=?base64?*?=',
    '*/*',
    'text/event-stream',
    'é',
  ),
  fc.string({ maxLength: 12 }),
  fc.constant(undefined),
);
const HEADERS = [
  'mcp-protocol-version',
  'mcp-method',
  'mcp-name',
  'mcp-param-text',
  'mcp-session-id',
  'accept',
  'content-type',
  'origin',
  'authorization',
];
const headers = fc.dictionary(fc.constantFrom(...HEADERS), headerValue, { maxKeys: 1 });

describe('for any input', () => {
  check(
    'a session replies once',
    [
      fc.nat(1),
      fc.oneof(
        { weight: 6, arbitrary: envelope },
        { weight: 1, arbitrary: fc.array(envelope, { maxLength: 3 }) },
      ),
      headers,
    ],
    async (index, body, extra) => {
      expectSound(await sessions[index].post(body, { headers: extra }));
    },
  );

  check(
    'the stateless era replies once',
    [
      fc.constantFrom(...METHODS),
      params,
      mostly(fc.constant(ALL_CAPABILITIES)),
      headers,
      fc.oneof(fc.nat(), fc.string()),
    ],
    async (method, given, capabilities, extra, id) => {
      const reply = await stateless(server.url).request(
        method,
        { ...given, _meta: { [`${META}clientCapabilities`]: capabilities } },
        { headers: extra, id },
      );
      expectSound(reply, [403, 406, 415].includes(reply.status) ? undefined : id);
    },
  );

  check(
    'a damaged body gets one reply',
    [envelope, fc.nat(), fc.nat(5), fc.uint8Array({ maxLength: 3 })],
    async (body, at, cut, junk) => {
      const bytes = Buffer.from(JSON.stringify(body));
      const position = at % bytes.length;
      expectSound(
        await post(
          server.url,
          Buffer.concat([bytes.subarray(0, position), junk, bytes.subarray(position + cut)]),
        ),
      );
    },
  );

  check(
    'a cursor gives a page or -32602',
    [
      fc.oneof(
        json,
        fc.string().map((key) => Buffer.from(`tool ${key}`).toString('base64url')),
      ),
    ],
    async (cursor) => {
      const reply = await stateless(server.url).request('tools/list', { cursor });
      expectSound(reply);
      expect(reply.result?.tools.length <= 2 || reply.error.code === -32602).toBe(true);
    },
  );

  check(
    'only the untouched request state runs the method',
    [fc.nat(), fc.nat(2), fc.string({ maxLength: 2 }), fc.oneof(json, object.map(accept))],
    async (at, cut, junk, answer) => {
      const client = stateless(server.url);
      const { requestState: original } = (await client.call('ask')).result;
      const position = at % original.length;
      const requestState = original.slice(0, position) + junk + original.slice(position + cut);
      const { runs } = server.app.get(Target);
      const reply = await client.call('ask', {}, { requestState, inputResponses: { text: answer } });
      expectSound(reply);
      if (requestState !== original)
        expect([reply.error.code, server.app.get(Target).runs]).toEqual([-32602, runs]);
    },
  );

  check(
    'arguments are taken or refused',
    [fc.constantFrom('dto', 'zod', 'json'), json],
    async (name, args) => {
      expectSound(await stateless(server.url).call(name, args));
    },
  );

  const cleanInner = fc.record(
    {
      n: fc.maxSafeInteger(),
      flag: fc.boolean(),
      text: fc.constantFrom(...WORDS),
      list: fc.array(fc.double({ min: -1e9, max: 1e9, noNaN: true })),
    },
    { requiredKeys: [] },
  );
  const clean = fc
    .tuple(cleanInner, fc.array(cleanInner, { maxLength: 2 }))
    .map(([rest, items]) => JSON.parse(JSON.stringify({ ...rest, items })));
  check(
    'values sent as their JSON text arrive as the values',
    [fc.constantFrom('dto', 'zod', 'json'), clean, fc.iterator(fc.boolean())],
    async (name, args, coins) => {
      const garble = (value) => {
        if (typeof value === 'string') return value;
        const inside = Array.isArray(value)
          ? value.map(garble)
          : typeof value === 'object'
            ? Object.fromEntries(Object.entries(value).map(([key, child]) => [key, garble(child)]))
            : value;
        return coins.next().value ? JSON.stringify(inside) : inside;
      };
      expect(JSON.parse((await stateless(server.url).call(name, garble(args))).text)).toEqual(args);
    },
  );

  const value = fc
    .string({ unit: 'grapheme', minLength: 1, maxLength: 6 })
    .filter((text) => !text.includes('..'));
  const EXPRESSIONS = {
    '/{%}': (text) => `/${encodeURIComponent(text)}`,
    '/x-{%}.md': (text) => `/x-${encodeURIComponent(text)}.md`,
    '/y{/%}': (text) => `/y/${encodeURIComponent(text)}`,
    '/z{;%}': (text, name) => `/z;${name}=${encodeURIComponent(text)}`,
  };
  const parts = fc.array(fc.tuple(fc.constantFrom(...Object.keys(EXPRESSIONS)), value), {
    minLength: 1,
    maxLength: 4,
  });
  check(
    'a URI gives back what was expanded into it, and any other gets one reply',
    [parts, value, fc.string({ unit: fc.constantFrom(...'/?&=%;.#a2Fy') })],
    async (chosen, q, junk) => {
      const uriTemplate = `t://host${chosen.map(([form], index) => form.replace('%', `v${index}`)).join('')}{?q,tags*}`;
      const uri = `t://host${chosen.map(([form, text], index) => EXPRESSIONS[form](text, `v${index}`)).join('')}?q=${encodeURIComponent(q)}`;
      const registry = server.app.get(McpRegistry);
      registry.addResourceTemplate({ name: 'template', uriTemplate }, (variables) => variables);
      const replies = await Promise.all(
        [uri, uri + junk, `t://host${junk}`].map((each) =>
          stateless(server.url).request('resources/read', { uri: each }),
        ),
      );
      registry.removeResourceTemplate(uriTemplate);
      for (const reply of replies) expectSound(reply);
      expect(JSON.parse(replies[0].result.contents[0].text)).toEqual({
        ...Object.fromEntries(chosen.map(([, text], index) => [`v${index}`, text])),
        q,
      });
    },
  );
});
