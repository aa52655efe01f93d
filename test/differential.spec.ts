import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import * as fc from 'fast-check';
import { ERAS } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { onWire } from './support/wire.js';

const USERS = ['ann', 'bob', 'cy'];
const segment = encodeURIComponent;
const text = fc.oneof(
  fc.string({ maxLength: 9 }),
  fc.string({ unit: 'grapheme', maxLength: 4 }),
  fc.constantFrom('a&b=c', '%2F', '+ #?', '"\n'),
);
const id = fc.oneof(
  text.filter((value) => value !== '' && !/^\.\.?$/.test(value)),
  fc.constantFrom(
    'nobody',
    'a/b',
    '../export',
    'export/',
    'export?x',
    'export#',
    'export;x',
    '%65xport',
    '..%2F',
    'a\\b',
  ),
);
const owner = fc.constantFrom(...USERS);
const note = { title: text, ownerId: owner, assignee: fc.option(text) };
const some = (fields, requiredKeys) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const query = (values) =>
  Object.entries(values)
    .map(
      ([name, value]) =>
        `${name}=${segment(Array.isArray(value) || typeof value !== 'object' ? String(value) : JSON.stringify(value))}`,
    )
    .join('&');

/** For each tool: its arguments, and the REST request that a person would write for them. */
const TOOLS = {
  user: [some({ id }, ['id']), (args) => ['GET', `users/${segment(args.id)}`]],
  removeUser: [some({ id }, ['id']), (args) => ['DELETE', `users/${segment(args.id)}`]],
  notes: [
    some(
      {
        owner,
        limit: fc.integer({ min: -5, max: 80 }),
        page: fc.nat(9),
        text,
        includeDeleted: fc.boolean(),
        tags: fc.array(
          text.filter((tag) => !tag.includes(',')),
          { minLength: 1, maxLength: 3 },
        ),
        where: some({ city: text }, []),
      },
      ['owner'],
    ),
    ({ owner: name, ...rest }) => ['GET', `notes/${name}?${query(rest)}`],
  ],
  addNote: [
    some({ owner, ...note }, ['owner']),
    ({ owner: name, ...body }) => ['POST', `notes/${name}`, body],
  ],
  changeNote: [
    some({ owner, id: fc.nat(20), ...note }, ['owner', 'id']),
    ({ owner: name, id: noteId, ...body }) => ['PATCH', `notes/${name}/${noteId}`, body],
  ],
  putTag: [some({ id, name: text }, ['id']), (args) => ['PUT', `tags/${segment(args.id)}`, args]],
  redeem: [some({ code: text, more: fc.array(fc.nat()) }, []), (args) => ['POST', 'redeem', args]],
  stats: [fc.constant({}), () => ['GET', 'admin/stats']],
  billing: [fc.constant({}), () => ['GET', 'billing']],
  manual: [fc.constant({}), () => ['GET', 'manual']],
  docs: [fc.constant({}), () => ['GET', 'docs']],
  logo: [fc.constant({}), () => ['GET', 'logo']],
};

async function outcomeOfRest(response: Response) {
  const { status, headers } = response;
  const bytes = Buffer.from(await response.arrayBuffer());
  if (status >= 500) return { verdict: 'failed' };
  if (status >= 400) {
    const message = bytes[0] === 0x7b ? [JSON.parse(String(bytes)).message].flat().join('\n') : String(bytes);
    return { verdict: status === 401 ? 'unauthorized' : 'refused', shown: message };
  }
  return {
    verdict: 'done',
    shown:
      headers.get('location') ??
      bytes.toString(headers.get('content-type') === 'image/png' ? 'base64' : 'utf8'),
  };
}

function outcomeOfTool({ status, result, error, messages }) {
  if (status === 401) return { verdict: 'unauthorized', shown: error?.message ?? messages[0].message };
  if (error)
    return { verdict: /^Internal error \(id [\w-]+\)$/.test(error.message) ? 'failed' : error.message };
  const [block] = result.content;
  return {
    verdict: result.isError ? 'refused' : 'done',
    shown: block?.text ?? block?.uri ?? block?.data ?? '',
  };
}

describe.each([
  [12, 'express', ''],
  [12, 'fastify', ''],
  [12, 'node', ''],
  [11, 'express', ''],
  [11, 'fastify', ''],
  [12, 'fastify', ' with a request-scoped global guard'],
  [11, 'express', ' with a request-scoped global guard'],
])('on Nest %d and platform-%s%s', (major, PLATFORM, SCOPED) => {
  let app: Awaited<ReturnType<typeof startProcess>>;
  beforeAll(async () => {
    app = await startProcess(
      `${major === 11 ? 'test/nest11/.build' : '.build/test/apps'}/differential/main.js`,
      { PLATFORM, SCOPED },
    );
  });
  afterAll(() => app.stop());
  const effects = async () => (await fetch(`${app.url}/effects`)).json();

  it.each(ERAS)('a tool in the %s era has the verdict, result and side effects of its route', async (era) => {
    const client = await onWire(era, `${app.url}/api/mcp`, { headers: { 'x-user': 'ann' } });
    const clients = { nobody: client };
    for (const user of USERS)
      clients[user] = await onWire(era, `${app.url}/api/mcp`, { headers: { 'x-user': user } });
    await effects();
    const verdicts = new Set();
    for (const [name, [arbitrary, toRest]] of Object.entries(TOOLS) as any) {
      const samples = new Map(
        (await fc.sample(arbitrary, { seed: major, numRuns: 12 })).map((args) => [
          JSON.stringify(args),
          args,
        ]),
      );
      for (const [args, user] of [...samples.values()].flatMap((args) =>
        Object.keys(clients).map((user) => [args, user]),
      )) {
        const headers = { 'x-user': user, 'x-lang': 'pt' };
        const [method, path, body] = toRest(args);
        const rest = await outcomeOfRest(
          await fetch(`${app.url}/api/${path}`, {
            method,
            headers: { ...headers, ...(body && { 'content-type': 'application/json' }) },
            body: JSON.stringify(body),
            redirect: 'manual',
          }),
        );
        const restEffects = await effects();
        const tool = outcomeOfTool(await clients[user].call(name, args, {}, { headers }));
        const toolEffects = await effects();
        verdicts.add(rest.verdict);
        if (restEffects.some((effect) => effect.startsWith('lookup')))
          expect({ name, args, user, ...tool, effects: toolEffects }).toEqual({
            name,
            args,
            user,
            ...rest,
            effects: restEffects,
          });
        else {
          // Middleware has refused before any guard ran, so the guards are asked whether the endpoint is open to the caller.
          const ofEndpoint = user === 'nobody' ? ['lookup nobody'] : [`lookup ${user}`, 'role handle'];
          expect(tool).toEqual(user === 'nobody' ? { verdict: 'unauthorized', shown: 'Who are you?' } : rest);
          expect(toolEffects).toEqual([...restEffects, ...ofEndpoint]);
        }
      }
    }
    expect(verdicts).toEqual(new Set(['done', 'refused', 'unauthorized', 'failed']));
  });

  it.each(ERAS)('no value takes a call of the %s era to another handler', async (era) => {
    const client = await onWire(era, `${app.url}/api/mcp`, { headers: { 'x-user': 'ann' } });
    const strays = [
      ['user', 'export'],
      ['user', 'raw'],
      ['removeUser', 'all'],
      ['user', '.'],
      ['user', '..'],
      ['user', ''],
    ];
    for (const [name, value] of strays)
      expect([value, (await client.call(name, { id: value })).result.isError]).toEqual([value, true]);
    expect((await effects()).filter((effect) => effect.startsWith('handler'))).toEqual([]);
    for (const value of ['EXPORT', 'Raw', ...(await fc.sample(id, { seed: 1, numRuns: 100 }))])
      await client.call('user', { id: value });
    expect(new Set((await effects()).flatMap((effect) => /^handler (\w+)/.exec(effect)?.[1] ?? []))).toEqual(
      new Set(['user']),
    );
  });
});
