import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { afterThisTest, until } from './support/app.js';
import { connect } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { createProject } from './support/projects.js';
import { stateless } from './support/wire.js';

const closed = (properties, required?) => ({
  type: 'object',
  properties,
  ...(required && { required }),
  additionalProperties: false,
});
const [STRING, NUMBER, DATE] = [
  { type: 'string' },
  { type: 'number' },
  { type: 'string', format: 'date-time' },
];
const PAIR = { type: 'array', prefixItems: [NUMBER, NUMBER], items: NUMBER, minItems: 2, maxItems: 2 };
const PLACE = closed({ name: { ...STRING, description: 'As on the map.' }, position: PAIR }, ['name']);
const oneOf = (...values) => ({ ...STRING, enum: values });

describe.each([
  ['tsc', {}, {}],
  ['tsc-commonjs', { type: 'commonjs' }, {}],
  [
    'swc',
    { builder: { builder: 'swc', typeCheck: true }, files: { '.swcrc': { module: { type: 'es6' } } } },
    { METADATA: './metadata.js' },
  ],
])('an app that %s builds with the plugin', (name, options, env) => {
  let app;
  let tools;
  beforeAll(async () => {
    const project = createProject(name, { sources: 'test/apps/plugin', ...options });
    await project.build();
    app = await startProcess(`${project.root}/dist/main.js`, env);
    tools = Object.fromEntries(
      (await stateless(app.url).request('tools/list')).result.tools.map((tool) => [tool.name, tool]),
    );
  }, 90_000);
  afterAll(() => app.stop());

  it('makes a whole tool of a signature', async () => {
    expect(tools.forecast).toEqual({
      name: 'forecast',
      description: 'Get the forecast for a city.',
      inputSchema: closed(
        {
          city: { ...STRING, description: 'City name' },
          days: { ...NUMBER, default: 3 },
          unit: oneOf('celsius', 'fahrenheit'),
        },
        ['city'],
      ),
      outputSchema: closed({ city: STRING, at: DATE, note: STRING, extra: {} }, ['city', 'at']),
    });
    const client = await connect('sdk 1.x', app.url);
    await client.listTools();
    expect((await client.call('forecast', { city: 'Oslo' })).structuredContent).toEqual({
      city: 'Oslo 3 undefined',
      at: '1970-01-01T00:00:00.000Z',
    });
    expect(await client.text('forecast', { city: 'Oslo', unit: 'kelvin' })).toContain('unit: must be one of');
    expect(
      (await stateless(app.url).call('forecast', { city: 'a' }, { _meta: { progressToken: 1 } })).messages,
    ).toHaveLength(2);
  });

  it('follows generics, recursion, unions, tuples, records and enums, and validates them', async () => {
    const tree = closed({ label: STRING, children: { type: 'array', items: { $ref: '#/$defs/Tree' } } }, [
      'label',
    ]);
    const figures = [
      closed({ kind: oneOf('circle'), radius: NUMBER }, ['kind', 'radius']),
      closed({ kind: oneOf('box'), sides: PAIR, since: DATE }, ['kind', 'sides', 'since']),
    ];
    expect(tools.everything.inputSchema).toEqual({
      ...closed(
        {
          page: closed(
            { items: { type: 'array', items: PLACE }, next: { anyOf: [STRING, { type: 'null' }] } },
            ['items', 'next'],
          ),
          tree: { $ref: '#/$defs/Tree' },
          figures: { type: 'array', items: { anyOf: figures } },
          scores: { type: 'object', additionalProperties: NUMBER },
          id: STRING,
          limit: { anyOf: [NUMBER, { type: 'null' }] },
          level: { ...oneOf('Low', 'High'), default: 'High' },
        },
        ['page', 'tree', 'figures', 'scores', 'id', 'limit'],
      ),
      $defs: { Tree: tree },
    });
    const valid = {
      page: { items: [{ name: 'a', position: [1, 2] }], next: null },
      tree: { label: 'a' },
      scores: { a: 1 },
      id: 'i',
      limit: null,
    };
    const call = async (args) => {
      const { text, error } = await stateless(app.url).call('everything', { ...valid, figures: [], ...args });
      return text ?? error.message;
    };
    expect(
      JSON.parse(
        await call({ figures: [{ kind: 'box', sides: ['1', 2], since: '2020-05-05' }], level: 'Low' }),
      ),
    ).toEqual({ ...valid, since: [2020], level: 0 });
    expect(await call({ page: { items: [{ name: 'a', position: [1] }], next: null } })).toContain(
      'page.items[0].position: must NOT have fewer than 2',
    );
    expect(await call({ figures: [{ kind: 'circle' }] })).toContain('figures[0].radius: is required');
    expect(await call({ tree: { label: 'a', children: [{ lable: 'b' }] } })).toContain(
      'tree.children[0].lable: is not known',
    );
    expect(await call({ scores: { a: 'many' } })).toContain('scores.a: expected number');
  });

  it('takes a destructured object as all the arguments', async () => {
    expect(tools.whole).toMatchObject({
      inputSchema: closed({ text: STRING, times: { ...NUMBER, default: 2 } }, ['text']),
      outputSchema: closed({ echo: STRING }, ['echo']),
    });
    expect((await stateless(app.url).call('whole', { text: 'a' })).result.structuredContent).toEqual({
      echo: 'aa',
    });
  });

  it('builds DTOs and applies their rules, also where no decorator leads to them', async () => {
    expect(tools.party.inputSchema.properties.party.properties.guests.items).toEqual(
      closed(
        {
          email: { ...STRING, format: 'email', description: 'Where to write.' },
          age: { type: 'integer', minimum: 18, default: 30 },
          seat: oneOf('aisle', 'window'),
          home: PLACE,
        },
        ['email', 'seat'],
      ),
    );
    const call = async (email) =>
      (
        await stateless(app.url).call('party', {
          party: { guests: [{ email, seat: 'aisle' }] },
          tags: ['a', 'a'],
          data: { a: [[1]] },
        })
      ).text;
    expect([await call('a@b.co'), await call('a')]).toEqual([
      'GuestDto 30 1 {"a":[[1]]}',
      expect.stringContaining('party.guests[0].email: email must be an email'),
    ]);
  });

  it('lets explicit decorators win', async () => {
    expect(tools.explicit).toEqual({
      name: 'explicit',
      description: 'Explicit',
      inputSchema: closed(
        {
          count: { type: 'integer', description: 'Explicit too' },
          words: { type: 'array', items: STRING, default: [] },
        },
        ['count'],
      ),
    });
    expect((await stateless(app.url).call('schema', { word: 'zod' })).text).toBe('zod');
  });

  it('infers an output schema only where it is faithful', async () => {
    expect([tools.block.outputSchema, tools.maybe.outputSchema, tools.party.outputSchema]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(tools.member.outputSchema).toEqual(
      closed({ login: STRING, joined: {}, label: STRING }, ['login', 'label']),
    );
    expect((await stateless(app.url).call('member')).result.structuredContent).toEqual({
      login: 'not an email',
      joined: 1970,
      label: 'member',
    });
  });

  it("infers no output schema for a route, whose reply is the app's own", async () => {
    expect(tools.order.outputSchema).toBeUndefined();
    expect((await stateless(app.url).call('order', { id: 1 })).text).toBe('{"at":null,"id":1}');
  });

  it('does the same for prompts, templates and routes', async () => {
    const client = await connect('session', app.url);
    expect((await client.listPrompts()).prompts).toEqual([
      {
        name: 'plan',
        description: 'Plan a day.',
        arguments: [
          { name: 'hours', description: 'How long', required: true },
          { name: 'pace', required: false },
        ],
      },
    ]);
    expect(
      (await client.getPrompt({ name: 'plan', arguments: { hours: '2' } })).messages[0].content.text,
    ).toBe('3 slow');
    expect((await client.readResource({ uri: 'weather://1999' })).contents[0].text).toBe(
      '{"year":1999,"city":"Oslo"}',
    );
    expect(tools.find.inputSchema).toEqual(closed({ kind: oneOf('town', 'lake'), near: STRING }, ['kind']));
    expect([tools.move.description, await client.text('move', { id: '1', name: 'Moss' })]).toEqual([
      'Move a place.',
      '{"id":"1","name":"Moss"}',
    ]);
  });
});

const TOOLS = `import { Tool } from 'nest-mcp-server';
import type { Query } from './query';
export class Tools {
  @Tool() find(query: Query) { return query; }
}`;
const twoFilesAway = (field) => ({
  'src/tools.ts': TOOLS,
  'src/query.ts': "import type { Filter } from './filter';\nexport interface Query { filter: Filter }",
  'src/filter.ts': `export class Filter { ${field}: string; }`,
});

describe('the plugin', () => {
  it.each([{}, { builder: 'swc', typeCheck: true }])(
    'fails the build, with file and line, for a type that JSON cannot carry: %j',
    async (builder) => {
      const source =
        "import { Tool } from 'nest-mcp-server';\nexport class Tools {\n  @Tool() a(done: () => void) {}\n  @Tool() b(job: { id: bigint }) {}\n}";
      const failure = await createProject('unfit', { builder, files: { 'src/odd-name.ts': source } })
        .build()
        .then(
          () => ({}),
          (error) => error,
        );
      expect(failure.code).toBe(1);
      // oxlint-disable-next-line no-control-regex -- the CLI colours its report
      expect(`${failure.stdout}${failure.stderr}`.replace(/\u001b\[\d+m/g, '')).toMatch(
        /odd-name.ts:3.*parameter done: \(\) => void is not a type that JSON can carry[^]*odd-name.ts:4.*Item.id: bigint/,
      );
    },
    60_000,
  );

  it('stops the boot when the metadata of SWC is older than the code', async () => {
    const bank = (parameters) =>
      `import { Tool } from 'nest-mcp-server';\nexport class Bank { @Tool() async transfer(${parameters}, note = ')') {} }`;
    const main =
      "import 'reflect-metadata';\nimport { McpModule } from 'nest-mcp-server';\nimport metadata from './metadata.js';\nawait McpModule.loadPluginMetadata(metadata);";
    const files = {
      'src/bank.ts': bank('from: string, to: string'),
      'src/main.ts': main,
      'src/metadata.ts': 'export default async () => ({});',
    };
    const project = createProject('stale', { builder: { builder: 'swc', typeCheck: true }, files });
    await project.build();
    await project.run('dist/main.js');
    project.write('src/bank.ts', bank('to: string, from: string'));
    project.write('nest-cli.json', { sourceRoot: 'src', compilerOptions: { builder: 'swc' } });
    await project.build();
    await expect(project.run('dist/main.js')).rejects.toThrow('older than Bank.transfer');
  }, 60_000);

  it("takes the app's types from any folder, its own decorators, and unions in the order of the source", async () => {
    const tools = `import { applyDecorators } from '@nestjs/common';
import { Tool as Exposed } from 'nest-mcp-server';
import type { Progress } from './lib/context/progress.js';
const Mine = () => applyDecorators(Exposed());
export const first: 3 | 2 = 3;
export class Tools { @Mine() rate(stars: 1 | 2 | 3, progress: Progress) {} }`;
    const files = {
      'src/tools.ts': tools,
      'src/lib/context/progress.ts': 'export interface Progress { done: number }',
    };
    const project = createProject('own-types', { files });
    await project.build();
    expect(project.read('dist/tools.js')).toMatch(/"values":\[1,2,3\].*"name":"done"/);
  }, 60_000);

  it('follows a change two files away, in watch mode and in an incremental build', async () => {
    const project = createProject('watch', {
      type: 'commonjs',
      files: twoFilesAway('first'),
      compilerOptions: { incremental: true },
    });
    const mentions = (field) =>
      existsSync(`${project.root}/dist/tools.js`) && project.read('dist/tools.js').includes(field);
    await project.build();
    project.write('src/filter.ts', twoFilesAway('second')['src/filter.ts']);
    await project.build();
    expect(mentions('second')).toBe(true);
    const watcher = project.watch();
    afterThisTest(() => watcher.kill('SIGKILL'));
    for (const field of ['third', 'fourth', 'fifth']) {
      // Written until it shows, since the watcher may not be listening yet.
      const timer = setInterval(
        () => project.write('src/filter.ts', twoFilesAway(field)['src/filter.ts']),
        1000,
      );
      await until(() => mentions(field), 30_000).finally(() => clearInterval(timer));
    }
  }, 120_000);

  it.each([true, false])(
    'works under ts-jest, with isolatedModules: %s',
    async (isolatedModules) => {
      const spec = `import 'reflect-metadata';
      import { Tools } from './tools';
      import { Filter } from './filter';
      it('has its signature', () => {
        const { json, classes } = Reflect.getMetadata('nest-mcp-server:signature', Tools.prototype, 'find');
        expect([json.includes('"colour"'), classes()]).toEqual([true, [Filter]]);
      });`;
      const project = createProject('jest', {
        type: 'commonjs',
        compilerOptions: { isolatedModules, module: 'commonjs', moduleResolution: 'bundler' },
        files: {
          ...twoFilesAway('colour'),
          'src/tools.spec.ts': spec,
          'jest.config.json': {
            transform: {
              '\\.ts$': [
                'ts-jest',
                { diagnostics: false, astTransformers: { before: ['nest-mcp-server/plugin'] } },
              ],
            },
            moduleNameMapper: {
              '^@nestjs/(common|core)(.*)$': `${resolve('test/nest11/node_modules')}/@nestjs/$1$2`,
            },
          },
        },
      });
      expect((await project.run(resolve('node_modules/jest/bin/jest.js'), '--no-cache')).stderr).toContain(
        '1 passed',
      );
    },
    60_000,
  );

  it('is not loaded by the module, and neither is ajv or any optional peer', async () => {
    const script =
      "import { createRequire } from 'node:module'; await import('nest-mcp-server'); console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'))";
    const { stdout } = await createProject('loaded', { files: { 'probe.js': script } }).run('probe.js');
    expect(stdout).toContain('node_modules/class-validator/');
    expect(stdout).not.toMatch(
      /node_modules\/(ajv|typescript|ioredis|bullmq|nest-commander|commander|@opentelemetry)\//,
    );
  });
});
