import { describe, expect, it } from '@jest/globals';
import { Injectable } from '@nestjs/common';
import { OmitType, PartialType, PickType } from '@nestjs/mapped-types';
import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { McpProperty, Tool, ToolArg, ToolArgs } from 'nest-mcp-server';
import { z } from 'zod';
import { bootError, startApp } from './support/app.js';
import { stateless } from './support/wire.js';

function toolFor(inputSchema) {
  @Injectable()
  class Tools {
    received: any;

    @Tool({ inputSchema })
    take(@ToolArgs() args) {
      this.received = args;
      return 'ok';
    }
  }
  return Tools;
}

async function serve(inputSchema, options = {}) {
  const Tools = toolFor(inputSchema);
  const started = await startApp({ providers: [Tools], ...options });
  const client = stateless(started.url);
  const schema = (await client.request('tools/list')).result.tools[0].inputSchema;
  /** What the method received, or else the refusal. */
  const take = async (args) => {
    const { text, error } = await client.call('take', args);
    return text === 'ok' ? started.app.get(Tools).received : (text ?? error);
  };
  return { ...started, schema, take };
}

function dtoWith(type, ...decorators) {
  class Dto {}
  if (type) Reflect.defineMetadata('design:type', type, Dto.prototype, 'x');
  for (const decorate of decorators) decorate(Dto.prototype, 'x');
  return Dto;
}

class AddressDto {
  @v.IsString() city: string;
}
const ADDRESS = {
  type: 'object',
  properties: { city: { type: 'string' } },
  required: ['city'],
  additionalProperties: false,
};

enum Colour {
  Red = 'red',
  Blue = 'blue',
}

describe('the schema of a field', () => {
  it.each([
    [Number, [v.IsInt(), v.IsPositive()], { type: 'integer', minimum: 1 }],
    [Number, [v.IsPositive(), v.Max(5), v.Max(4)], { type: 'number', exclusiveMinimum: 0, maximum: 4 }],
    [Object, [v.IsOptional(), v.IsInt()], { type: 'integer' }],
    [String, [v.IsInt()], { type: 'integer' }],
    [undefined, [v.IsEmail(), v.MaxLength(80)], { type: 'string', format: 'email', maxLength: 80 }],
    [String, [v.IsNotEmpty()], { type: 'string', minLength: 1 }],
    [String, [v.Matches(/^[a-z]+$/)], { type: 'string', pattern: '^[a-z]+$' }],
    [
      String,
      [v.Matches(/^(?!tmp)\w+$/)],
      { type: 'string', description: 'Must match /^(?!tmp)\\w+$/ regular expression.' },
    ],
    [String, [v.Matches(/^ab$/i)], { type: 'string', description: 'Must match /^ab$/i regular expression.' }],
    [
      String,
      [v.IsIBAN(), McpProperty({ description: 'Account.' })],
      { type: 'string', description: 'Account. Must be an IBAN.' },
    ],
    [Date, [v.IsDate()], { type: 'string', format: 'date-time' }],
    [Object, [v.IsEnum(Colour)], { type: 'string', enum: ['red', 'blue'] }],
    [Object, [v.IsIn([1, 2])], { type: 'integer', enum: [1, 2] }],
    [
      Array,
      [v.IsString({ each: true }), v.MinLength(2, { each: true }), v.ArrayMaxSize(3)],
      { type: 'array', items: { type: 'string', minLength: 2 }, maxItems: 3 },
    ],
    [Array, [v.IsArray(), McpProperty({ type: ['integer'] })], { type: 'array', items: { type: 'integer' } }],
    [Array, [v.ValidateNested({ each: true }), Type(() => AddressDto)], { type: 'array', items: ADDRESS }],
    [AddressDto, [v.ValidateNested({ each: true }), Type(() => AddressDto)], ADDRESS],
    [undefined, [v.IsObject(), v.ValidateNested(), Type(() => AddressDto)], ADDRESS],
    [Object, [v.IsObject()], { type: 'object', additionalProperties: true }],
    [Map, [v.IsInt({ each: true })], { type: 'object', additionalProperties: { type: 'integer' } }],
    [
      Object,
      [v.IsString(), McpProperty({ nullable: true, description: 'd' })],
      { anyOf: [{ type: 'string' }, { type: 'null' }], description: 'd' },
    ],
    [
      String,
      [McpProperty({ header: 'Region', examples: ['eu'] })],
      { type: 'string', 'x-mcp-header': 'Region', examples: ['eu'] },
    ],
    [
      Number,
      [ApiProperty({ description: 'Age', minimum: 18 })],
      { type: 'number', description: 'Age', minimum: 18 },
    ],
    [Array, [ApiProperty({ type: [AddressDto] })], { type: 'array', items: ADDRESS }],
    [
      Array,
      [ApiProperty({ enum: Colour, isArray: true })],
      { type: 'array', items: { type: 'string', enum: ['red', 'blue'] } },
    ],
  ])('case %#', async (type, decorators, expected) => {
    expect((await serve(dtoWith(type, ...decorators))).schema.properties.x).toEqual(expected);
  });

  it.each([
    [Array, [v.IsArray()], 'Dto.x: the type of its items is unknown'],
    [Object, [v.IsDefined()], 'Dto.x: the type of the value is unknown'],
    [undefined, [v.ValidateNested(), Type(() => AddressDto)], 'add @IsObject(), @IsArray()'],
    [class Bare {}, [v.ValidateNested()], 'Bare has no decorated fields'],
    [Number, [McpProperty({ header: 'N' })], "needs the type string, boolean or 'integer'"],
  ])('is never guessed: case %#', async (type, decorators, message) => {
    expect(await bootError({ providers: [toolFor(dtoWith(type, ...decorators))] })).toContain(message);
  });
});

describe('the schema of a class', () => {
  it('inlines repeated classes, and uses $defs only for cycles', async () => {
    class Folder {
      @v.IsString() name: string;
      @v.IsOptional() @v.ValidateNested({ each: true }) @Type(() => Folder) children?: Folder[];
    }
    class Order {
      @v.ValidateNested() billing: AddressDto;
      @v.ValidateNested() shipping: AddressDto;
      @v.IsOptional() @v.ValidateNested() folder?: Folder;
    }
    const { schema, take } = await serve(Order);
    expect(schema).toEqual({
      type: 'object',
      properties: { billing: ADDRESS, shipping: ADDRESS, folder: { $ref: '#/$defs/Folder' } },
      required: ['billing', 'shipping'],
      additionalProperties: false,
      $defs: {
        Folder: {
          type: 'object',
          properties: {
            name: { type: 'string' },
            children: { type: 'array', items: { $ref: '#/$defs/Folder' } },
          },
          required: ['name'],
          additionalProperties: false,
        },
      },
    });
    const billing = { city: 'a' };
    const taken = await take({
      billing,
      shipping: billing,
      folder: { name: 'a', children: '[{"name":"b","children":null}]' },
    });
    expect(taken.folder.children[0]).toBeInstanceOf(Folder);
    expect(await take({ billing })).toContain('shipping: is required');
    for (const shipping of [[], 5, null]) expect((await take({ billing, shipping })).code).toBe(-32602);
  });

  it('follows inheritance and mapped types', async () => {
    class Base {
      @v.IsString() @v.MinLength(3) @McpProperty({ description: 'Name' }) name: string;
      @v.IsInt() age: number;
      @McpProperty() note: string;
    }
    class Redeclared extends Base {
      @v.MaxLength(5) declare name: string;
    }
    const partial = (await serve(class extends PartialType(Base) {})).schema;
    expect(partial.required).toBeUndefined();
    expect(partial.properties).toEqual({
      name: { type: 'string', minLength: 3, description: 'Name' },
      age: { type: 'integer' },
      note: { type: 'string' },
    });
    expect((await serve(PickType(Base, ['age']))).schema).toMatchObject({ required: ['age'] });
    expect(Object.keys((await serve(OmitType(Base, ['age']))).schema.properties)).toEqual(['name', 'note']);
    // class-validator drops the inherited rules of a redeclared field.
    const redeclared = await serve(Redeclared);
    expect(redeclared.schema.properties.name).toEqual({ type: 'string', maxLength: 5, description: 'Name' });
    expect(await redeclared.take({ name: 'a', age: 1, note: '' })).toBeInstanceOf(Redeclared);
  });

  it('knows what is optional, hidden, renamed or computed', async () => {
    class Dto {
      @v.IsInt() page = 1;
      @v.IsDate() since: Date = new Date();
      @v.IsInt() @McpProperty({ default: 20 }) size: number;
      @v.IsString() @McpProperty({ required: false }) query: string;
      @ApiPropertyOptional() hint: string;
      @ApiPropertyOptional() @v.IsString() enforced: string;
      @Exclude() @v.IsOptional() @v.IsBoolean() isAdmin: boolean;
      @Expose({ name: 'sort_by' }) @v.IsString() sortBy: string;
      undecorated: string;
      @v.Equals(true, { message: 'page is past the end' }) get isInRange() {
        return this.page * this.size < 100;
      }
    }
    const { schema, take } = await serve(Dto);
    expect(Object.keys(schema.properties)).toEqual([
      'page',
      'since',
      'size',
      'query',
      'enforced',
      'sort_by',
      'hint',
    ]);
    expect(schema.required).toEqual(['enforced', 'sort_by']);
    expect([
      schema.properties.page.default,
      schema.properties.since.default,
      schema.properties.size.default,
    ]).toEqual([1, undefined, 20]);
    expect(await take({ enforced: 'e', sort_by: 'name', page: null })).toMatchObject({
      page: 1,
      size: 20,
      sortBy: 'name',
    });
    expect(await take({ enforced: 'e', sort_by: 'name', page: 9 })).toContain('page is past the end');
    expect(await take({ enforced: 'e', sort_by: 'name', isAdmin: true })).toContain('isAdmin: is not known');
  });

  it('builds the subtype that a discriminator names', async () => {
    class Card {
      @v.IsCreditCard() number: string;
    }
    class Invoice {
      @v.IsInt() days: number;
    }
    const subTypes = [
      { name: 'card', value: Card },
      { name: 'invoice', value: Invoice },
    ];
    const { take } = await serve(
      dtoWith(
        Object,
        v.ValidateNested(),
        Type(() => Object, { discriminator: { property: 'kind', subTypes } }),
      ),
    );
    expect((await take({ x: { kind: 'invoice', days: '30' } })).x).toStrictEqual(
      Object.assign(new Invoice(), { days: 30 }),
    );
    expect(await take({ x: { kind: 'card', number: '1' } })).toContain(
      'x.number: number must be a credit card',
    );
    expect(await take({ x: { kind: 'cash' } })).toContain('kind must be one of "card", "invoice"');
  });

  it('runs custom and asynchronous validators once, with their dependencies', async () => {
    @Injectable()
    class Names {
      lookups = 0;
    }
    @v.ValidatorConstraint({ async: true })
    @Injectable()
    class IsFree {
      constructor(private readonly names: Names) {}
      async validate(name) {
        this.names.lookups++;
        return name !== 'taken';
      }
      defaultMessage() {
        return '$value is taken';
      }
    }
    const Tools = toolFor(dtoWith(String, v.Validate(IsFree)));
    const { app, url } = await startApp({
      providers: [Tools, Names, IsFree],
      configure: (nest) => v.useContainer(nest, { fallbackOnErrors: true }),
    });
    expect((await stateless(url).call('take', { x: 'free' })).text).toBe('ok');
    expect((await stateless(url).call('take', { x: 'taken' })).text).toContain('x: taken is taken');
    expect(app.get(Names).lookups).toBe(2);
    v.useContainer({ get: () => undefined }, { fallback: true });
  });

  it('enforces the constraints that options publish', async () => {
    const { take } = await serve(dtoWith(String, McpProperty({ pattern: '^a', maxLength: 2 })));
    expect(await take({ x: 'bbb' })).toMatch(
      /x: must NOT have more than 2 characters\n- x: must match pattern/,
    );
  });

  it('gives a tool without arguments an empty properties object', async () => {
    class Tools {
      @Tool() none() {}
      @Tool() list(@ToolArg('places', { type: [AddressDto] }) places) {
        return places[0] instanceof AddressDto;
      }
    }
    const client = stateless((await startApp({ providers: [Tools] })).url);
    expect((await client.request('tools/list')).result.tools[1].inputSchema).toEqual({
      type: 'object',
      properties: {},
      additionalProperties: false,
    });
    expect((await client.call('list', { places: [{ city: 'a' }] })).text).toBe('true');
  });
});

describe('conversion', () => {
  class Inner {
    @v.IsOptional() @v.IsInt() limit?: number;
  }
  class Query extends Inner {
    @v.IsOptional() @v.IsBoolean() exact?: boolean;
    @v.IsOptional() @v.IsNumber() price?: number;
    @v.IsOptional() @v.IsString() text?: string;
    @v.IsOptional() @v.IsString({ each: true }) tags?: string[];
    @v.IsOptional() @v.ValidateNested() inner?: Inner;
  }
  const inner = z.object({ limit: z.int().optional() });
  const zod = inner.extend({
    exact: z.boolean().optional(),
    price: z.number().optional(),
    text: z.string().optional(),
    tags: z.array(z.string()).optional(),
    inner: inner.optional(),
  });

  describe.each([
    ['a DTO', Query],
    ['Zod', zod],
    ['a JSON Schema', z.toJSONSchema(zod)],
  ])('for %s', (_name, source) => {
    it('converts what is lossless', async () => {
      const { take } = await serve(source);
      const long = 'åß∂ 世界 🚗\n\u2028'.repeat(12_000);
      for (const [given, expected] of [
        [
          { limit: '5', exact: 'false', tags: '["a"]', price: '1.50' },
          { limit: 5, exact: false, tags: ['a'], price: 1.5 },
        ],
        [{ inner: '{"limit":"7"}' }, { inner: { limit: 7 } }],
        [
          { text: '5', tags: ['true'] },
          { text: '5', tags: ['true'] },
        ],
        [
          { limit: null, exact: '', text: '', inner: { limit: '' } },
          { text: '', inner: {} },
        ],
        ['{"limit":1}', { limit: 1 }],
        [undefined, {}],
        [null, {}],
        [{ text: long }, { text: long }],
      ]) {
        expect(JSON.parse(JSON.stringify(await take(given)))).toEqual(expected);
      }
    });

    it('converts nothing else', async () => {
      const { take } = await serve(source);
      const limits = ['5.5', '0x10', ' 5', '5px', '9007199254740993', true, [5]].map((limit) => ({ limit }));
      for (const given of [
        ...limits,
        { exact: 'yes' },
        { exact: 1 },
        { text: 5 },
        { tags: 'a' },
        { price: '0.1234567890123456789' },
        { price: '1e999' },
        [],
        5,
      ]) {
        expect([given, (await take(given)).code]).toEqual([given, -32602]);
      }
      expect(await take({ limit: 2 ** 60 })).toContain('limit: ');
    });

    it('can strip unknown keys, or convert nothing', async () => {
      const { take } = await serve(source, { mcp: { unknownArguments: 'strip', coerceArguments: 'false' } });
      expect(JSON.stringify(await take({ stauts: 1, inner: { limit: 1, more: 2 } }))).toBe(
        '{"inner":{"limit":1}}',
      );
      expect((await take({ limit: '5' })).code).toBe(-32602);
    });
  });

  it.each([
    [({ value }) => value === 'true'],
    [({ value }) => value !== 'false'],
    [({ value }) => value === '1'],
    [({ value }) => value === 'Y'],
    [({ value }) => value.toLowerCase() === 'true'],
    [({ obj, key }) => obj[key] === 'true'],
    [({ value }) => ({ true: true, false: false })[value]],
  ])('keeps a boolean through the query-string transform %s', async (transform) => {
    const { take } = await serve(dtoWith(Boolean, v.IsBoolean(), Transform(transform)));
    expect([(await take({ x: true })).x, (await take({ x: 'false' })).x]).toEqual([true, false]);
  });

  it('stops the boot at a transform that cannot read a JSON array', async () => {
    const dto = dtoWith(
      Array,
      v.IsString({ each: true }),
      Transform(({ value }) => value.split(',')),
    );
    await expect(serve(dto)).rejects.toThrow('Dto.x: its @Transform reads only a query string');
  });

  it('treats the names on Object.prototype as plain data', async () => {
    class Tools {
      @Tool() take(
        @ToolArg('toString', { required: false }) text: string,
        @ToolArg('data', { type: Object }) data,
      ) {
        return { text: text ?? 'absent', keys: Object.keys(data), data };
      }
    }
    const client = stateless((await startApp({ providers: [Tools] })).url);
    const data = '{"__proto__":{"polluted":1},"constructor":2}';
    expect((await client.call('take', JSON.parse(`{"data":${data}}`))).text).toBe(
      `{"text":"absent","keys":["__proto__","constructor"],"data":${data}}`,
    );
    expect(
      (await client.call('take', JSON.parse('{"data":{},"__proto__":{"toString":"x"}}'))).text,
    ).toContain('__proto__: is not known');
    expect((await client.call('constructor')).error.message).toContain('Unknown tool');
    expect((await client.request('toString')).error.code).toBe(-32601);
    expect(({} as any).polluted).toBeUndefined();
  });
});
