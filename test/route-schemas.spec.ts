import { describe, expect, it } from '@jest/globals';
import {
  applyDecorators,
  BadRequestException,
  Body,
  Controller,
  Delete,
  Get,
  Param,
  ParseArrayPipe,
  Patch,
  Post,
  Put,
  Query,
  Req,
  StandardSchemaValidationPipe,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import * as mapped from '@nestjs/mapped-types';
import { ApiBody, ApiHideProperty, ApiProperty, ApiQuery, PartialType } from '@nestjs/swagger';
import { plainToInstance, Transform, Type } from 'class-transformer';
import {
  IsArray,
  IsBoolean,
  IsEmpty,
  IsInt,
  IsNotEmpty,
  IsOptional,
  IsString,
  validate,
  ValidateNested,
} from 'class-validator';
import { McpProperty, Tool, ToolArg, ToolArgs } from 'nest-mcp-server';
import { createZodDto, ZodValidationPipe } from 'nestjs-zod';
import { z } from 'zod';
import { ADAPTERS } from './support/adapters.js';
import { startApp } from './support/app.js';
import { stateless } from './support/wire.js';

async function serve(
  type,
  { pipes = [new ValidationPipe({ transform: true })], configure, ...options }: any = {},
) {
  const { url } = await startApp({
    controllers: [type],
    ...options,
    configure: (app) => (app.useGlobalPipes(...pipes), configure?.(app)),
  });
  const client = stateless(url);
  const { tools } = (await client.request('tools/list')).result;
  const text = async (name, args) => {
    const reply = await client.call(name, args);
    return reply.text ?? reply.error.message;
  };
  return { text, schemas: Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema])) };
}

class Where {
  @IsString() city: string;
}

describe("a route's query", () => {
  const strings = (transform) =>
    applyDecorators(
      IsOptional(),
      IsString({ each: true }),
      Transform(({ value }) => transform(value)),
    );
  class Search {
    @IsOptional() @IsArray() @IsString({ each: true }) repeated?: string[];
    @strings((value) => value.split(',')) commas?: string[];
    @strings((value) => value.split('|')) pipes?: string[];
    @strings((value) => JSON.parse(value)) json?: string[];
    @strings((value) => value.split(';')) semicolons?: string[];
    @IsOptional()
    @Transform(({ value }) => plainToInstance(Where, JSON.parse(value)))
    @ValidateNested()
    @Type(() => Where)
    where?: Where;
    @IsOptional() @Type(() => Boolean) @IsBoolean() flag?: boolean;
    @IsOptional() @Transform(({ value }) => value === '1') @IsBoolean() bit?: boolean;
  }
  class Nested {
    @ValidateNested() @Type(() => Where) where: Where;
  }
  @Controller()
  class Finder {
    @Tool() @Get('a') find(@Query() search: Search) {
      return search;
    }
    @Tool() @Get('b') ids(
      @Query('ids', new ParseArrayPipe({ items: Number, separator: ';' })) ids: number[],
    ) {
      return ids;
    }
    @Tool() @Get('c') nested(@Query() nested: Nested) {
      return nested;
    }
    @Tool() @Get('d') @ApiQuery({ name: 'limit', type: Number, required: false }) untyped(@Query() query) {
      return { ...query };
    }
  }

  it.each(ADAPTERS)('is spelt so that it survives its transforms on %s', async (_name, adapter) => {
    const { text, schemas } = await serve(Finder, { adapter });
    for (const list of [['a'], ['a b', 'c&d']]) {
      const args = {
        repeated: list,
        commas: list,
        pipes: list,
        json: list,
        where: { city: 'Rome' },
        flag: list.length > 1,
        bit: list.length === 1,
      };
      expect(JSON.parse(await text('find', args))).toEqual(args);
    }
    expect(schemas.find.properties.semicolons).toEqual({ type: 'string' });
    expect(await text('find', { semicolons: 'a;b' })).toBe('{"semicolons":["a","b"]}');
    expect([await text('ids', { ids: [1, 2] }), await text('ids', { ids: [3] })]).toEqual(['[1,2]', '[3]']);
    expect(await text('untyped', { limit: 2, tag: ['a', 'b'] })).toBe('{"limit":"2","tag":["a","b"]}');
    expect(schemas.untyped).toEqual({
      type: 'object',
      properties: { limit: { type: 'number' } },
      additionalProperties: true,
    });
  });

  it('refuses a value that would arrive changed', async () => {
    const { text } = await serve(Finder);
    expect(await text('find', { commas: ['a,b'] })).toContain('commas: cannot have an item with ","');
    expect(await text('find', { repeated: [] })).toContain('repeated: cannot be empty');
    expect(await text('find', { repeated: Array(1001).fill('a') })).toContain('limit of 1000 values');
    expect(await text('find', { json: [] })).toBe('{"json":[]}');
  });

  it('is spelt so that it survives a Zod schema', async () => {
    class Filter extends createZodDto(
      z.object({
        on: z.coerce.boolean(),
        tags: z.preprocess((text) => text.split(','), z.array(z.string())),
      }),
    ) {}
    @Controller()
    class Zodded {
      @Tool() @Get() find(@Query() filter: Filter) {
        return filter;
      }
    }
    const { text } = await serve(Zodded, { pipes: [new ZodValidationPipe()] });
    expect(await text('find', { on: false, tags: ['a', 'b'] })).toBe('{"on":false,"tags":["a","b"]}');
  });

  it("follows the app's query parser", async () => {
    const { text } = await serve(Finder, { configure: (app) => app.set('query parser', 'extended') });
    expect(await text('nested', { where: { city: 'Rome' } })).toBe('{"where":{"city":"Rome"}}');
    expect((await serve(Finder)).schemas.nested.properties.where).toEqual({ type: 'string' });
  });
});

describe("a route's body", () => {
  it('may be untyped, in whole or in part', async () => {
    class Bare {
      bio: string;
    }
    class Doc {
      @IsOptional() content?: string | object;
      @IsOptional() @IsArray() parts?: unknown[];
      @ApiHideProperty() @IsOptional() @IsBoolean() isInternal?: boolean;
    }
    @Controller()
    class Loose {
      @Tool() @Post('a') redeem(@Body() body: { code: string }, @Query() query) {
        return [body, { ...query }];
      }
      @Tool() @Post('b') advised(@Body() @ToolArg('code', { type: String }) body: { code: string }) {
        return body;
      }
      @Tool() @Put('c') bare(@Body('user') user: Bare) {
        return user;
      }
      @Tool() @Post('d') doc(@Body() doc: Doc) {
        return doc;
      }
      @Tool() @Delete('e/:email') untypedPath(@Param() params: string) {
        return params;
      }
    }
    const { text, schemas } = await serve(Loose);
    expect(await text('redeem', { code: 'X', query: { dry: true } })).toBe('[{"code":"X"},{"dry":"true"}]');
    expect(await text('advised', { code: 'X' })).toBe('{"code":"X"}');
    expect(await text('bare', { user: { bio: 'b' } })).toBe('{"bio":"b"}');
    expect([
      await text('doc', { content: '# hi' }),
      await text('doc', { content: { a: 1 }, parts: [1] }),
    ]).toEqual(['{"content":"# hi"}', '{"content":{"a":1},"parts":[1]}']);
    expect(Object.keys(schemas.doc.properties)).toEqual(['content', 'parts']);
    expect(await text('doc', { isInternal: true })).toContain('isInternal: is not known');
    expect(await text('untypedPath', { email: 'a@b' })).toBe('{"email":"a@b"}');
  });

  it('is what a pipe takes, not the entity that it makes', async () => {
    const byId = { transform: (id) => ({ city: `city ${id}` }) };
    @Controller()
    class Cities {
      @Tool() @Post('trips/:from') trip(@Param('from', byId) from: Where, @Body('to', byId) to: Where) {
        return [from.city, to.city];
      }
    }
    expect(await (await serve(Cities, { pipes: [] })).text('trip', { from: 1, to: 2 })).toBe(
      '["city 1","city 2"]',
    );
  });

  it('may be read from @Req()', async () => {
    @Controller()
    class Raw {
      @Tool() @Post('a') open(@Req() request) {
        return request.body;
      }
      @Tool() @Post('b') @ApiBody({ type: Where }) documented(@Req() request) {
        return request.body;
      }
      @Tool() @Get('c') @ApiQuery({ type: Where }) query(@Req() request) {
        return { ...request.query };
      }
    }
    const { text, schemas } = await serve(Raw);
    for (const name of ['open', 'documented', 'query'])
      expect(await text(name, { city: 'Rome' })).toBe('{"city":"Rome"}');
    expect([schemas.documented.required, schemas.query.required]).toEqual([['city'], ['city']]);
  });

  it("leaves presence and rules to the route's pipe, but not the module's own constraints", async () => {
    class Order {
      @IsInt() @McpProperty({ maximum: 5 }) count: number;
      @IsOptional() @ApiProperty({ maxLength: 1 }) note?: string;
    }
    @Controller()
    class Orders {
      @Tool() @Post() order(@Body() order: Order) {
        return order;
      }
    }
    const { text } = await serve(Orders);
    expect(await text('order', {})).toBe('count must be an integer number');
    expect(await text('order', { count: 1, note: 'long' })).toBe('{"count":1,"note":"long"}');
    expect(await text('order', { count: 6 })).toContain('count: must be <= 5');
    expect(await text('order', { count: 'many' })).toContain('count: expected integer');
  });
});

describe('null and defaults', () => {
  class Ticket {
    @IsString() title: string;
    @McpProperty({ default: 'draft' }) @IsString() status: string;
    @IsOptional() @IsString() assignee?: string;
    @IsOptional() @IsString() @ApiProperty({ nullable: true, required: false }) due?: string;
  }
  class Ranked extends Ticket {
    @IsInt() rank = 3;
  }
  class Change extends PartialType(Ranked) {}
  class Narrow extends mapped.OmitType(mapped.PartialType(Ranked), ['title']) {}
  class PartialRefund extends Ticket {}
  const Zod = z.object({ assignee: z.string().optional(), due: z.string().nullish() });
  @Controller()
  class Tickets {
    @Tool() @Post() create(@Body() ticket: Ticket) {
      return ticket;
    }
    @Tool() @Patch('a') patch(@Body() ticket: Ticket) {
      return ticket;
    }
    @Tool() @Put('b') named(@Body('assignee') @ToolArg('assignee', { required: false }) assignee: string) {
      return { assignee };
    }
    @Tool() @Patch('c') zod(@Body({ schema: Zod }) change) {
      return change;
    }
    @Tool() change(@ToolArgs() change: Change) {
      return change;
    }
    @Tool() narrow(@ToolArgs() change: Narrow) {
      return change;
    }
    @Tool() refund(@ToolArgs() refund: PartialRefund) {
      return refund;
    }
  }

  it.each(['patch', 'named', 'zod', 'change', 'narrow'])(
    'refuses null for a field that %s cannot clear',
    async (name) => {
      expect(await (await serve(Tickets)).text(name, { assignee: null })).toContain(
        'assignee: cannot be null, because it is not nullable',
      );
    },
  );

  it('passes null to a nullable field, and fills no default into an update', async () => {
    const { text, schemas } = await serve(Tickets);
    expect(await text('narrow', {})).toBe('{}');
    for (const name of ['zod', 'change']) expect(await text(name, { due: null })).toBe('{"due":null}');
    expect(await text('patch', { title: 'a', status: 'open', due: null })).toBe(
      '{"title":"a","status":"open","due":null}',
    );
    expect(await text('patch', { title: 'a' })).toBe('status must be a string');
    expect(JSON.stringify([schemas.patch, schemas.change])).not.toContain('default');
    expect(schemas.patch.properties.due).toEqual({ anyOf: [{ type: 'string' }, { type: 'null' }] });
  });

  it.each(['create', 'refund'])('takes null for absent in %s, which is no update', async (name) => {
    expect(await (await serve(Tickets)).text(name, { title: 'a', assignee: null })).toBe(
      '{"title":"a","status":"draft"}',
    );
  });
});

describe("a ValidationPipe's options", () => {
  class Item {
    @IsEmpty({ groups: ['create'] }) @IsInt({ groups: ['update'] }) id: number;
    @IsString({ groups: ['create'] }) name: string;
  }
  class Pair {
    @IsString() a: string;
    @IsString() b: string;
  }
  class Account {
    @IsOptional({ groups: ['update'] })
    @IsNotEmpty({ always: true })
    @IsString({ always: true })
    password: string;
  }
  const inGroup = (group) => new ValidationPipe({ groups: [group] });
  const skipping = new ValidationPipe({ skipMissingProperties: true });
  @Controller()
  class Items {
    @Tool() @Post('a') createRoute(@Body(inGroup('create')) item: Item) {
      return item;
    }
    @Tool() @Patch('a') updateRoute(@Body(inGroup('update')) item: Item) {
      return item;
    }
    @Tool() @Patch('b') partialRoute(@Body(skipping) pair: Pair) {
      return pair;
    }
    @Tool() createProvider(@ToolArgs(inGroup('create')) item: Item) {
      return item;
    }
    @Tool() @UsePipes(inGroup('update')) updateProvider(@ToolArgs() item: Item) {
      return item;
    }
    @Tool() @UsePipes(skipping) partialProvider(@ToolArgs() pair: Pair) {
      return pair;
    }
    @Tool() @UsePipes(inGroup('create')) signUp(@ToolArgs() account: Account) {
      return account;
    }
  }

  it.each(['Route', 'Provider'])('decide the schema and the check of a %s', async (kind) => {
    const { text, schemas } = await serve(Items, { pipes: [] });
    expect(schemas[`create${kind}`]).toMatchObject({
      properties: { name: { type: 'string' } },
      required: ['name'],
    });
    expect([
      schemas[`create${kind}`].properties.id,
      schemas[`update${kind}`].required,
      schemas[`partial${kind}`].required,
    ]).toEqual([undefined, ['id'], undefined]);
    expect(await text(`create${kind}`, { name: 'n' })).toBe('{"name":"n"}');
    expect(await text(`create${kind}`, {})).toMatch(/name.* (is required|must be a string)/);
    expect(await text(`update${kind}`, { id: 1 })).toBe('{"id":1}');
    expect(await text(`partial${kind}`, { a: 'x' })).toBe('{"a":"x"}');
  });

  it('let no exemption of another group, or of another pipe, through', async () => {
    const { text } = await serve(Items);
    expect(await text('signUp', {})).toContain('password: is required');
    expect(await text('partialProvider', { a: 'x' })).toContain('b: is required');
  });
});

describe('a transform applies once', () => {
  const Cents = z.object({ amount: z.number().transform((euros) => euros * 100) });
  class ZodPay extends createZodDto(Cents) {}
  class Pay {
    @Transform(({ value }) => value * 100) @IsInt() amount: number;
  }
  const handWritten = {
    async transform(value, { metatype }) {
      if (metatype === Object) return value;
      const built = plainToInstance(metatype, value);
      if ((await validate(built)).length > 0) throw new BadRequestException();
      return built;
    },
  };
  class Strict extends ValidationPipe {
    override transform(value, metadata) {
      return super.transform(value, { ...metadata, type: 'body' });
    }
  }

  it.each([
    ['nestjs-zod', ZodPay, new ZodValidationPipe()],
    ['a nestjs-zod pipe that holds the schema', ZodPay, new ZodValidationPipe(Cents)],
    ['a hand-written pipe', Pay, handWritten],
    ['a subclass of ValidationPipe', Pay, new Strict({ transform: true })],
  ])('with %s', async (_name, Dto, pipe) => {
    @Controller()
    class Pays {
      @Tool() @Post() route(@Body() pay) {
        return pay;
      }
      @Tool() provider(@ToolArgs() pay) {
        return { ...pay };
      }
    }
    for (const method of ['route', 'provider'])
      Reflect.defineMetadata('design:paramtypes', [Dto], Pays.prototype, method);
    const { text, schemas } = await serve(Pays, { pipes: [pipe] });
    expect([await text('route', { amount: 2 }), await text('provider', { amount: 2 })]).toEqual([
      '{"amount":200}',
      '{"amount":200}',
    ]);
    expect(schemas.route).toEqual(schemas.provider);
  });

  it('with @Body({ schema })', async () => {
    @Controller()
    class Pays {
      @Tool() @Post() route(@Body({ schema: Cents }) pay) {
        return pay;
      }
    }
    const { text, schemas } = await serve(Pays, { pipes: [new StandardSchemaValidationPipe()] });
    expect([await text('route', { amount: 2 }), schemas.route.required]).toEqual([
      '{"amount":200}',
      ['amount'],
    ]);
  });

  it('and a pipe that looks for the class still has its way', async () => {
    @Controller()
    class Pays {
      @Tool() provider(@ToolArgs() pay: Pay) {
        return pay;
      }
    }
    const capping = {
      transform: (value, { metatype }) =>
        metatype === Pay ? { amount: Math.min(value.amount, 150) } : value,
    };
    expect(await (await serve(Pays, { pipes: [capping] })).text('provider', { amount: 2 })).toBe(
      '{"amount":150}',
    );
  });
});
