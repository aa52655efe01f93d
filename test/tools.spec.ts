import { describe, expect, it } from '@jest/globals';
import {
  BadRequestException,
  Injectable,
  InternalServerErrorException,
  NotFoundException,
  StreamableFile,
} from '@nestjs/common';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import { IsDate, IsEnum, IsInt, IsOptional, IsString, Min, ValidateNested } from 'class-validator';
import {
  Content,
  McpException,
  McpInputSchema,
  Tool,
  ToolArg,
  ToolArgs,
  ToolCallException,
  ToolResult,
  WrapBusinessError,
} from 'nest-mcp-server';
import { EMPTY, of } from 'rxjs';
import { z } from 'zod';
import { useApp } from './support/app.js';
import { CLIENTS, connect, textOf } from './support/clients.js';
import { session } from './support/wire.js';

enum Priority {
  Low,
  High,
}

class LineDto {
  @IsString() sku: string;
  @IsInt() @Min(1) quantity: number;
}

class OrderDto {
  @ValidateNested({ each: true }) @Type(() => LineDto) lines: LineDto[];
  @IsDate() due: Date;
  @IsOptional() @IsEnum(Priority) priority?: Priority;
}

class ReceiptDto {
  @IsString() id: string;
  @IsOptional() @IsDate() at?: Date;
  @IsOptional() @IsEnum(Priority) priority?: Priority;
  @IsOptional() @ValidateNested({ each: true }) @Type(() => LineDto) lines?: LineDto[];
}

class User {
  id = 7;
  @Exclude() passwordHash = 'hash';
  @Transform(({ value }) => value.slice(-4)) card = '4111111111111234';
  @Expose() get label() {
    return `user ${this.id}`;
  }
}

class SoldOut extends Error {}
class VerySoldOut extends SoldOut {}
class Sensitive extends SoldOut {}

const cyclic: any = {};
cyclic.self = cyclic;

const VALUES = {
  text: 'hello',
  number: 0,
  boolean: false,
  nothing: undefined,
  object: { content: 'a business field' },
  users: { users: [new User()] },
  odd: {
    big: 2n ** 64n,
    set: new Set([1]),
    map: new Map([['a', new Date(0)]]),
    bytes: Buffer.from('hi'),
    nan: NaN,
  },
  promise: Promise.resolve('later'),
  observable: of('first', 'last'),
  empty: EMPTY,
  cyclic,
  function: () => {},
  blocks: [
    Content.text('see'),
    Content.image(Buffer.from('png'), 'image/png'),
    Content.audio('d2F2', 'audio/wav'),
    Content.resource({ uri: 'doc://a', text: 'A' }),
    Content.link({ uri: 'doc://b', name: 'B' }),
  ],
  full: new ToolResult({ content: 'done', structuredContent: { n: 1 }, meta: { 'example.com/trace': 'x' } }),
};

const ERRORS = {
  tool: new ToolCallException('Try another day'),
  badRequest: new BadRequestException(['a is wrong', 'b is wrong']),
  notFound: new NotFoundException('No such car'),
  mcp: new McpException(4711, 'Custom', { hint: 1 }),
  plain: new Error('password=hunter2'),
  server: new InternalServerErrorException('password=hunter2'),
  string: 'password=hunter2',
  soldOut: new VerySoldOut('Sold out'),
  sensitive: new Sensitive('password=hunter2'),
};

const HAND_WRITTEN = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  type: 'object',
  properties: { n: { $ref: '#/definitions/small' } },
  definitions: { small: { type: 'integer', maximum: 3 } },
  required: ['n'],
};

@Injectable()
class Tools {
  @Tool({
    title: 'Add',
    description: 'Adds',
    annotations: { readOnlyHint: true },
    icons: [{ src: 'https://example.com/a.png' }],
    meta: { a: 1 },
  })
  add(@ToolArg('a') a: number, @ToolArg('b', { default: 10, description: 'Second' }) b: number) {
    return a + b;
  }

  @Tool()
  order(@ToolArgs() order: OrderDto) {
    return [
      order instanceof OrderDto,
      order.lines[0] instanceof LineDto,
      order.due.getUTCFullYear(),
      order.priority,
    ];
  }

  @Tool({
    inputSchema: z.object({ city: z.string().min(2), days: z.number().default(3) }),
    outputSchema: z.object({ city: z.string(), days: z.number() }),
  })
  zod(@ToolArgs() args) {
    return { ...args, secret: 'x' };
  }

  @Tool()
  @McpInputSchema(HAND_WRITTEN)
  handWritten(@ToolArg('n') n) {
    return n;
  }

  @Tool()
  give(@ToolArg('what') what: string) {
    return what === 'file' ? new StreamableFile(Buffer.from('png'), { type: 'image/png' }) : VALUES[what];
  }

  @Tool({ outputSchema: ReceiptDto })
  receipt(@ToolArg('broken', { default: false }) broken: boolean) {
    const lines = [{ sku: 'a', quantity: 1, cost: 'hash' }];
    return broken
      ? { passwordHash: 'hash' }
      : { id: 'r1', at: new Date(0), priority: Priority.High, lines, passwordHash: 'hash' };
  }

  @Tool({ outputSchema: [ReceiptDto] })
  receipts() {
    return [{ id: 'r1', at: null, passwordHash: 'hash' }];
  }

  @Tool({
    outputSchema: {
      type: 'object',
      allOf: [{ properties: { a: { type: 'string' } } }, { properties: { b: { type: 'string' } } }],
    },
  })
  composed() {
    return new ToolResult({ structuredContent: { a: 'a', b: 'b', passwordHash: 'hash' } });
  }

  @Tool()
  fail(@ToolArg('how') how: string) {
    throw ERRORS[how];
  }
}

@Injectable()
@WrapBusinessError({ only: [SoldOut], unless: [Sensitive] })
class Wrapped {
  @Tool()
  byClass(@ToolArg('how') how: string) {
    throw ERRORS[how];
  }

  @Tool()
  @WrapBusinessError()
  async byMethod(@ToolArg('how') how: string) {
    throw ERRORS[how];
  }
}

const server = useApp({
  providers: [Tools, Wrapped],
  mcp: { serverName: 'shop', serverVersion: '1.2.3', instructions: 'Be kind' },
});

describe.each(CLIENTS)('tools, through the %s client', (kind) => {
  it('lists them in a stable order, with all that they declare', async () => {
    const client = await connect(kind, server.url);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(tools.map(({ name }) => name).toSorted());
    expect(tools[0]).toEqual({
      name: 'add',
      title: 'Add',
      description: 'Adds',
      annotations: { readOnlyHint: true },
      icons: [{ src: 'https://example.com/a.png' }],
      _meta: { a: 1 },
      inputSchema: {
        type: 'object',
        properties: { a: { type: 'number' }, b: { type: 'number', description: 'Second', default: 10 } },
        required: ['a'],
        additionalProperties: false,
      },
    });
    expect(tools.find(({ name }) => name === 'handWritten').inputSchema).toEqual(HAND_WRITTEN);
  });

  it('binds parameters, DTOs, Zod and hand-written schemas', async () => {
    const client = await connect(kind, server.url);
    expect(await client.text('add', { a: 1 })).toBe('11');
    expect(
      await client.text('order', {
        lines: [{ sku: 'a', quantity: 1 }],
        due: '2027-03-01T10:00:00+01:00',
        priority: 'High',
      }),
    ).toBe('[true,true,2027,1]');
    expect((await client.call('zod', { city: 'Oslo' })).structuredContent).toEqual({ city: 'Oslo', days: 3 });
    expect(await client.text('handWritten', { n: '2' })).toBe('2');
  });

  it.each([
    ['add', {}, 'a: is required (number)'],
    ['add', { a: 1, stauts: 2 }, 'stauts: is not known; the valid keys are a, b'],
    [
      'order',
      { lines: [{ sku: 'a', quantity: 0 }], due: '2027-01-01' },
      'lines[0].quantity: quantity must not be less than 1',
    ],
    ['order', { lines: [], due: '2027-02-30' }, 'due: must be a real date'],
    ['order', { lines: [], due: '2027-02-01T10:00' }, 'due: needs a time zone'],
    ['order', { lines: [], due: '2027-02-01', priority: 'high' }, 'priority: must be one of "Low", "High"'],
    ['zod', { city: 'O' }, 'city: Too small'],
    ['zod', { city: 'Oslo', dasy: 2 }, 'dasy: is not known'],
    ['handWritten', { n: 4 }, 'n: must be <= 3'],
    ['handWritten', {}, 'n: is required'],
  ])('lets the model correct %s %j', async (name, args, message) => {
    const result = await (await connect(kind, server.url)).call(name, args);
    expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining(message) }] });
    expect(result.structuredContent).toBeUndefined();
    expect(result.content[0].text).not.toContain('one of the following');
  });

  it.each([
    ['add', { a: 'many' }, 'a: expected number, received the string "many"'],
    ['order', { lines: [5], due: '2027-01-01' }, 'lines[0]: expected object, received integer'],
    ['zod', { city: 5 }, 'city: expected string'],
    ['handWritten', { n: 1.5 }, 'n: expected integer'],
    ['missing', {}, 'Unknown tool: "missing"'],
  ])('refuses %s %j with -32602', async (name, args, message) => {
    await expect((await connect(kind, server.url)).call(name, args)).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining(message),
    });
  });

  it('turns return values into content', async () => {
    const client = await connect(kind, server.url);
    const give = (what) => client.call('give', { what });
    expect(
      await Promise.all(
        ['text', 'number', 'boolean', 'promise', 'observable', 'object', 'users', 'odd'].map((what) =>
          give(what).then(textOf),
        ),
      ),
    ).toEqual([
      'hello',
      '0',
      'false',
      'later',
      'last',
      '{"content":"a business field"}',
      '{"users":[{"id":7,"card":"1234","label":"user 7"}]}',
      '{"big":"18446744073709551616","set":[1],"map":{"a":"1970-01-01T00:00:00.000Z"},"bytes":"aGk=","nan":null}',
    ]);
    expect((await give('nothing')).content).toEqual([]);
    expect((await give('empty')).content).toEqual([]);
    expect((await give('file')).content).toEqual([{ type: 'image', data: 'cG5n', mimeType: 'image/png' }]);
    expect((await give('blocks')).content).toEqual([
      { type: 'text', text: 'see' },
      { type: 'image', data: 'cG5n', mimeType: 'image/png' },
      { type: 'audio', data: 'd2F2', mimeType: 'audio/wav' },
      { type: 'resource', resource: { uri: 'doc://a', text: 'A' } },
      { type: 'resource_link', uri: 'doc://b', name: 'B' },
    ]);
    expect(await give('full')).toMatchObject({
      content: [{ text: 'done' }],
      structuredContent: { n: 1 },
      _meta: { 'example.com/trace': 'x' },
    });
    for (const what of ['cyclic', 'function'])
      await expect(give(what)).rejects.toMatchObject({ code: -32603 });
  });

  it('cuts structured output down to the declared fields', async () => {
    const client = await connect(kind, server.url);
    await client.listTools();
    const receipt = await client.call('receipt');
    expect(receipt.structuredContent).toEqual({
      id: 'r1',
      at: '1970-01-01T00:00:00.000Z',
      priority: 'High',
      lines: [{ sku: 'a', quantity: 1 }],
    });
    expect(JSON.parse(textOf(receipt))).toEqual(receipt.structuredContent);
    expect((await client.call('receipts')).structuredContent).toEqual(
      kind === 'stateless' ? [{ id: 'r1' }] : { result: [{ id: 'r1' }] },
    );
    expect(await client.text('composed')).toBe('{"a":"a","b":"b"}');
    await expect(client.call('receipt', { broken: true })).rejects.toMatchObject({ code: -32603 });
    expect(server.logged('error')).toContain('The result does not match the outputSchema: - id: is required');
  });

  it.each([
    ['fail', 'tool', 'Try another day'],
    ['fail', 'badRequest', 'a is wrong\nb is wrong'],
    ['fail', 'notFound', 'No such car'],
    ['byClass', 'soldOut', 'Sold out'],
    ['byMethod', 'sensitive', 'password=hunter2'],
    ['byMethod', 'mcp', 'Custom'],
  ])('shows the error of %s (%s)', async (name, how, text) => {
    expect(await (await connect(kind, server.url)).call(name, { how })).toMatchObject({
      isError: true,
      content: [{ text }],
    });
  });

  it.each([
    ['fail', 'plain'],
    ['fail', 'server'],
    ['fail', 'string'],
    ['byClass', 'plain'],
    ['byClass', 'sensitive'],
  ])('masks the error of %s (%s), and logs it under an id', async (name, how) => {
    const error = await (await connect(kind, server.url)).call(name, { how }).catch((thrown) => thrown);
    expect(error.code).toBe(-32603);
    expect(JSON.stringify([error.message, error.data])).not.toContain('hunter2');
    expect(server.logged('error')).toContain(`Error ${error.data.errorId} in tool ${name}: password=hunter2`);
  });

  it('passes an McpException on', async () => {
    await expect((await connect(kind, server.url)).call('fail', { how: 'mcp' })).rejects.toMatchObject({
      code: 4711,
      data: { hint: 1 },
    });
  });
});

describe('older revisions', () => {
  it.each([
    [
      '2024-11-05',
      ['description', 'inputSchema', 'name'],
      ['text', 'image', 'resource', 'resource', 'text'],
      false,
    ],
    [
      '2025-03-26',
      ['annotations', 'description', 'inputSchema', 'name'],
      ['text', 'image', 'audio', 'resource', 'text'],
      false,
    ],
    [
      '2025-06-18',
      ['_meta', 'annotations', 'description', 'inputSchema', 'name', 'title'],
      ['text', 'image', 'audio', 'resource', 'resource_link'],
      true,
    ],
  ])('sends %s only what it can parse', async (version, keys, types, isStructured) => {
    const client = await session(server.url, { version });
    expect(client.welcome.result).toMatchObject({
      protocolVersion: version,
      serverInfo: { name: 'shop', version: '1.2.3' },
      instructions: 'Be kind',
    });
    expect(Object.keys((await client.request('tools/list')).result.tools[0]).toSorted()).toEqual(keys);
    expect((await client.call('give', { what: 'blocks' })).result.content.map(({ type }) => type)).toEqual(
      types,
    );
    expect('structuredContent' in (await client.call('receipt')).result).toBe(isStructured);
  });
});
