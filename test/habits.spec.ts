import { createServer } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { describe, expect, it } from '@jest/globals';
import {
  Catch,
  ClassSerializerInterceptor,
  Header,
  SerializeOptions,
  StreamableFile,
  UseFilters,
  UseInterceptors,
} from '@nestjs/common';
import { OmitType, PartialType, PickType } from '@nestjs/mapped-types';
import { RpcException } from '@nestjs/microservices';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ApiProperty } from '@nestjs/swagger';
import { Expose, Transform, Type } from 'class-transformer';
import { IsBoolean, IsEnum, IsOptional, IsString, ValidateNested } from 'class-validator';
import {
  Content,
  McpProperty,
  Resource,
  ResourceArg,
  ResourceArgs,
  ResourceTemplate,
  ResourceUri,
  Tool,
  ToolArg,
  ToolArgs,
  ToolResult,
  WrapBusinessError,
} from 'nest-mcp-server';
import { throwError } from 'rxjs';
import { z } from 'zod';
import { afterThisTest, bootError } from './support/app.js';
import { serve } from './support/serve.js';
import { session, stateless } from './support/wire.js';

const TEXT = { type: 'text', text: 'hello' };
const IMAGE = { type: 'image', data: 'AAAA', mimeType: 'image/png' };

async function resultOf(value, options = {}) {
  class Tools {
    @Tool(options) get() {
      return value;
    }
  }
  const { content, isError, structuredContent } = (await (await serve(Tools)).call('get')).result;
  return { content, isError, structuredContent };
}

async function taking(inputSchema) {
  class Tools {
    @Tool({ inputSchema }) take(@ToolArgs() args: object) {
      return args;
    }
  }
  const app = await serve(Tools);
  return { ...app, schema: (await app.tools()).take.inputSchema, take: (args) => app.json('take', args) };
}

describe('a result', () => {
  const asText = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });

  it("may be written in the protocol's own shape", async () => {
    expect(await resultOf(new ToolResult({ content: [TEXT, IMAGE] }))).toEqual({ content: [TEXT, IMAGE] });
    expect(await resultOf({ content: [TEXT], isError: true })).toEqual({ content: [TEXT], isError: true });
  });

  it.each([
    [{ id: 1, content: [TEXT] }],
    [{ content: [{ ...TEXT, bold: true }] }],
    [{ content: [] }],
    [{ body: { content: [TEXT] } }],
  ])('stays data with any other field: %j', async (value) => {
    expect(await resultOf(value)).toEqual(asText(value));
  });

  it('is text for a text file, unless its bytes are not', async () => {
    const file = (bytes, type) => resultOf(new StreamableFile(Buffer.from(bytes), { type }));
    expect((await file('hello', 'text/csv')).content).toEqual([TEXT]);
    expect((await file([0xe9], 'text/plain; charset=latin1')).content[0].text).toBe('é');
    expect((await file([0xe9], 'text/plain')).content[0].resource.blob).toBe('6Q==');
  });

  it('leaves null out of a block', async () => {
    const link = { uri: 'files://1', name: 'notes' };
    expect((await resultOf(Content.link({ ...link, description: null } as any))).content).toStrictEqual([
      { type: 'resource_link', ...link },
    ]);
  });

  it('gives the structured content of an error as text', async () => {
    const failure = new ToolResult({ isError: true, structuredContent: { reason: 'sold out' } });
    expect(await resultOf(failure, { outputSchema: z.object({ id: z.string() }) })).toEqual({
      ...asText({ reason: 'sold out' }),
      isError: true,
    });
  });

  it('has the fields of the groups that its serializer is given', async () => {
    class User {
      @IsString() name = 'Ann';
      @Expose({ groups: ['admin'] }) @IsString() email = 'a@b.c';
    }
    @UseInterceptors(ClassSerializerInterceptor)
    class Tools {
      @Tool({ outputSchema: User }) @SerializeOptions({ groups: ['admin'] }) admin() {
        return new User();
      }
      @Tool({ outputSchema: User }) guest() {
        return new User();
      }
    }
    const { json } = await serve(Tools);
    expect([await json('admin'), await json('guest')]).toEqual([
      { name: 'Ann', email: 'a@b.c' },
      { name: 'Ann' },
    ]);
  });

  it("is an error with the message of an RpcException, or of an RPC filter's reply", async () => {
    @Catch()
    class Filter {
      catch({ message }) {
        return throwError(() => ({ status: 'error', message: `[${message}]` }));
      }
    }
    class Tools {
      @Tool() thrown() {
        throw new RpcException('Declined');
      }
      @Tool() @UseFilters(Filter) filtered() {
        throw new Error('Boom');
      }
    }
    const { call } = await serve(Tools);
    expect(
      [await call('thrown'), await call('filtered')].map(({ text, result }) => [text, result.isError]),
    ).toEqual([
      ['Declined', true],
      ['[Boom]', true],
    ]);
  });
});

it('reads resources with their contents, URI, schema and query as people write them', async () => {
  class Resources {
    @Resource({ uri: 'x://a' }) a(@ResourceUri() uri: string) {
      return { contents: [{ uri, text: 'hello' }] };
    }
    @Resource({ uri: 'x://b', mimeType: 'text/csv' }) b() {
      return Buffer.from('a,b');
    }
    @ResourceTemplate({ uriTemplate: 'x://c/{n}', inputSchema: z.object({ n: z.int() }) }) c(
      @ResourceArgs() args: object,
      @ResourceUri() uri: string,
    ) {
      return [args, uri];
    }
    @ResourceTemplate({ uriTemplate: 'x://d{?range}' }) d(@ResourceArg('range') range: string) {
      return range;
    }
  }
  const { request } = await serve(Resources);
  const texts = ['x://a', 'x://b', 'x://c/1', 'x://d?range=..'].map(
    async (uri) => (await request('resources/read', { uri })).result.contents[0].text,
  );
  expect(await Promise.all(texts)).toEqual(['hello', 'a,b', '[{"n":1},"x://c/1"]', '..']);
});

it('stops the boot at an option that does not exist', async () => {
  class Tools {
    @Tool({ guards: [] } as any) wipe() {}
    @Tool() find(@ToolArg('a', { max: 1 } as any) _a: number) {}
  }
  expect(await bootError({ providers: [Tools] })).toMatch(
    /Tools.wipe: guards: is not an option[^]*Tools.find.*max: is not an option/,
  );
  expect(() => WrapBusinessError({ onyl: [] } as any)).toThrow('onyl: is not an option');
});

describe('a schema', () => {
  it('keeps both dimensions of an array', async () => {
    class Seat {
      @IsString() label: string;
    }
    class Plan {
      @ApiProperty({ type: [[Seat]] }) @ValidateNested({ each: true }) @Type(() => Seat) rows: Seat[][];
      @ApiProperty({ type: [[Number]] }) @Type(() => Number) grid: number[][];
    }
    const { take } = await taking(Plan);
    const plan = { rows: [[{ label: 'A1' }]], grid: [[1, 2]] };
    expect(await take(plan)).toEqual(plan);
    expect((await take({ ...plan, rows: [[{ label: 1 }]] })).message).toContain('rows[0][0].label');
  });

  it('lets a transform fix a value, and runs it once for a call', async () => {
    let runs = 0;
    class Dto {
      @IsBoolean() @Transform(() => (runs++, false), { toClassOnly: true }) isAdmin: boolean;
    }
    const { take } = await taking(Dto);
    runs = 0;
    expect([await take({ isAdmin: true }), runs]).toEqual([{ isAdmin: false }, 1]);
  });

  it('is optional where any step of a mapped type has made it so', async () => {
    class Car {
      @McpProperty() id: string;
      @McpProperty() name: string;
    }
    class PartialRefund extends OmitType(Car, ['id']) {}
    const required = async (dto) => (await taking(dto)).schema.required;
    expect(await required(OmitType(PartialType(Car), ['id']))).toBeUndefined();
    expect(await required(PartialType(PartialRefund))).toBeUndefined();
    expect(await required(PickType(PartialRefund, ['name']))).toEqual(['name']);
  });

  it("has what Swagger's decorators and its CLI plugin say", async () => {
    class Dto {
      @ApiProperty({ format: 'email' }) mail: string;
      @ApiProperty({ multipleOf: 5 }) step: number;
      @ApiProperty({ oneOf: [{ type: 'string' }, { type: 'number' }] }) key: string | number;
      @ApiProperty({ type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }) inline: object;
      static _OPENAPI_METADATA_FACTORY = () => ({
        note: { required: false, type: () => String, description: 'A note' },
      });
    }
    const { schema, take } = await taking(Dto);
    expect(schema.properties).toEqual({
      mail: { type: 'string', format: 'email' },
      step: { type: 'number', multipleOf: 5 },
      key: { anyOf: [{ type: 'string' }, { type: 'number' }] },
      inline: {
        type: 'object',
        properties: { a: { type: 'number' } },
        required: ['a'],
        additionalProperties: false,
      },
      note: { type: 'string', description: 'A note' },
    });
    const args = { mail: 'a@b.c', step: 5, key: 1, inline: { a: 1 }, note: 'n' };
    expect(await take(args)).toEqual(args);
  });

  it('takes back the number that a result has for an enum', async () => {
    enum Level {
      Low = 1,
      High,
    }
    class Dto {
      @IsEnum(Level) level: Level;
      @IsOptional() @IsEnum(Level) @McpProperty({ nullable: true }) next: Level | null;
    }
    const { take } = await taking(Dto);
    const first = await take({ level: 'High', next: 'Low' });
    expect([first, await take(first)]).toEqual(Array(2).fill({ level: 2, next: 1 }));
    expect((await take({ level: 3 })).message).toContain('"Low", "High"');
  });

  it('takes the keys that unevaluatedProperties allows, and no others', async () => {
    const { take, call } = await taking({
      type: 'object',
      anyOf: [{ properties: { a: { type: 'number' } } }],
      unevaluatedProperties: false,
    });
    expect(await take({ a: 1 })).toEqual({ a: 1 });
    expect((await call('take', { b: 1 })).text).toContain('b: is not known');
  });

  it('spells out a tuple and any JSON, and warns of a name that hosts refuse', async () => {
    const { schema, take, logged } = await taking(
      z.object({
        at: z.tuple([z.number(), z.number()]),
        data: z.unknown(),
        'page[size]': z.int().optional(),
      }),
    );
    expect([schema.properties.at.items, schema.properties.data.anyOf.length]).toEqual([
      { type: 'number' },
      6,
    ]);
    expect(await take({ at: [1, 2], data: [[[1]]] })).toEqual({ at: [1, 2], data: [[[1]]] });
    expect(logged('warn')).toContain('will fail on "page[size]" of "take"');
  });
});

describe('the endpoint', () => {
  it('serves a version header that is repeated, if its values agree', async () => {
    const client = await session((await serve([])).url);
    const statusWith = async (value) =>
      (await client.request('ping', {}, { headers: { 'mcp-protocol-version': value } })).status;
    expect([await statusWith('2025-11-25, 2025-11-25'), await statusWith('2025-11-25, 2025-06-18')]).toEqual([
      200, 400,
    ]);
  });

  it('serves Fastify on a host that has parsed the body', async () => {
    const { app } = await serve([], { adapter: () => new FastifyAdapter() });
    const host = createServer(async (request, response) =>
      app
        .getHttpServer()
        .emit('request', Object.assign(request, { body: await readJson(request) }), response),
    );
    await new Promise<void>((resolve) => host.listen(0, '127.0.0.1', resolve));
    afterThisTest(() => host.close().closeAllConnections());
    expect(
      (await stateless(`http://127.0.0.1:${(host.address() as any).port}/mcp`).request('tools/list')).result
        .tools,
    ).toEqual([]);
  });

  it('takes a decorator that is for methods', async () => {
    const { request } = await serve([], { mcp: { endpointDecorators: [Header('X-Served', 'yes')] } });
    expect((await request('tools/list')).headers.get('x-served')).toBe('yes');
  });

  it('describes the server, and gives each caller their own instructions', async () => {
    const instructions = async ({ request }) => `Answer in ${request.headers['accept-language']}`;
    const { url } = await serve([], { mcp: { description: 'Cars', instructions } });
    const options = { headers: { 'accept-language': 'pt' } };
    expect((await session(url, options)).welcome.result).toMatchObject({
      serverInfo: { description: 'Cars' },
      instructions: 'Answer in pt',
    });
    expect((await stateless(url, options).request('server/discover')).result).toMatchObject({
      instructions: 'Answer in pt',
      cacheScope: 'private',
    });
  });
});
