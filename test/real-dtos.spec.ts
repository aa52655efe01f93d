// DTOs and schemas as teams write them for REST, where the obvious reading gives a wrong result.
import { describe, expect, it } from '@jest/globals';
import {
  ClassSerializerInterceptor,
  Controller,
  Get,
  Injectable,
  Module,
  Post,
  Body,
  Query,
  UseGuards,
  ValidationPipe,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiProperty } from '@nestjs/swagger';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import {
  Content,
  McpException,
  McpExecutionContext,
  McpProperty,
  McpRegistry,
  Tool,
  ToolArgs,
} from 'nest-mcp-server';
import { z } from 'zod';
import { bootError, startApp } from './support/app.js';
import { accept, connect } from './support/clients.js';
import { session, stateless } from './support/wire.js';

async function serve(options, handler: any = (args) => args, appOptions = {}) {
  const started = await startApp(appOptions);
  const registry = started.app.get(McpRegistry);
  registry.addTool({ name: 'tool', ...options }, handler);
  const call = async (args?, name = 'tool') => {
    const { text, error } = await stateless(started.url).call(name, args);
    return text ?? error.code;
  };
  return { ...started, registry, call };
}

describe('input', () => {
  it("keeps a field's validators on when only Swagger calls it nullable", async () => {
    class Dto {
      @v.IsString() kind: string;
      @ApiProperty({ nullable: true, type: String })
      @v.ValidateIf((dto) => dto.kind === 'company')
      @v.IsNotEmpty()
      vat: string | null;
    }
    const { call } = await serve({ inputSchema: Dto });
    expect([await call({ kind: 'person', vat: null }), await call({ kind: 'company', vat: null })]).toEqual([
      '{"kind":"person","vat":null}',
      expect.stringContaining('vat should not be empty'),
    ]);
  });

  it('takes a transform that depends on another field, a needless escape and a class that JSON carries as text', async () => {
    class Id {}
    class Dto {
      @v.IsString() plan: string;
      @v.IsBoolean() @Transform(({ value, obj }) => obj.plan === 'pro' && value) sso: boolean;
      @ApiProperty({ pattern: '^\\d\\-\\d$' }) zip: string;
      @McpProperty({ type: String }) @Type(() => Id) id: Id;
    }
    const { call } = await serve({ inputSchema: Dto }, ({ sso }) => sso);
    expect([
      await call({ plan: 'free', sso: true, zip: '1-2', id: 'a' }),
      await call({ plan: 'pro', sso: true, zip: '12', id: 'a' }),
    ]).toEqual(['false', expect.stringContaining('zip: must match')]);
  });

  it('shows guards the defaults of initializers and of Zod', async () => {
    class Dto {
      @v.IsString() role: string = 'admin';
    }
    const decorators = [
      UseGuards({
        canActivate: (context) => McpExecutionContext.from(context).getArguments().role !== 'admin',
      }),
    ];
    for (const inputSchema of [Dto, z.object({ role: z.string().default('admin') })]) {
      expect(await (await serve({ inputSchema, decorators })).call({})).toBe('Forbidden resource');
    }
  });

  it('publishes Zod schemas in the plain form that clients take', async () => {
    const inputSchema = z
      .object({
        note: z.string().nullable(),
        count: z.int().positive(),
        email: z.email(),
        name: z.string().regex(/^(?!tmp)/),
      })
      .meta({ id: 'Named' });
    const { url } = await serve({ inputSchema });
    const { properties, $defs } = (await stateless(url).request('tools/list')).result.tools[0].inputSchema;
    expect([properties, $defs]).toEqual([
      {
        note: { anyOf: [{ type: 'string' }, { type: 'null' }] },
        count: { type: 'integer', minimum: 1 },
        email: { type: 'string', format: 'email' },
        name: { type: 'string', description: 'Must match /^(?!tmp)/.' },
      },
      undefined,
    ]);
  });

  it('stops the boot where a schema could only be guessed', async () => {
    class Part {
      @v.IsString() a: string;
    }
    class Dependent {
      @v.ValidateNested() @Type((help) => (help.object.kind ? Part : Object)) details: Part;
    }
    class Entity {
      id: number;
      @Exclude() password: string;
    }
    class Tools {
      @Tool() dependent(@ToolArgs() _args: Dependent) {}
      @Tool({ outputSchema: Entity }) entity() {}
    }
    expect(await bootError({ providers: [Tools] })).toMatch(
      /depends on the data[^]*Entity has no decorated fields/,
    );
  });

  it.each([
    [
      'implicit conversion',
      [new ValidationPipe({ transform: true, transformOptions: { enableImplicitConversion: true } })],
      'a',
    ],
    ['a pipe that only passes values on', [{ transform: (value) => value }], ' a '],
  ])('reaches a route intact through %s', async (_name, pipes, text) => {
    class Options {
      @v.IsBoolean() force: boolean;
    }
    class Limit {
      @McpProperty({ maximum: 10 }) @v.IsInt() n: number;
    }
    class Change {
      @v.ValidateNested() @Type(() => Limit) limit: Limit;
      @v.IsString() @Transform(({ value }) => value.trim()) text: string;
    }
    @Controller()
    class Routes {
      @Tool() @Get() read(@Query() options: Options) {
        return options.force;
      }
      @Tool() @Post() write(@Body() change: Change) {
        return change.text;
      }
    }
    const { call } = await serve({}, undefined, {
      controllers: [Routes],
      configure: (app) => app.useGlobalPipes(...pipes),
    });
    expect([await call({ force: false }, 'read'), await call({ force: true }, 'read')]).toEqual([
      'false',
      'true',
    ]);
    expect([
      await call({ limit: { n: 1 }, text: ' a ' }, 'write'),
      await call({ limit: { n: 11 }, text: '' }, 'write'),
    ]).toEqual([text, expect.stringContaining('limit.n: must be <= 10')]);
  });
});

describe('output', () => {
  it('hides what either the decorators or toJSON hide', async () => {
    @Exclude()
    class Listed {
      @Expose() id = 1;
      hash = 'secret';
      toJSON() {
        return { ...this };
      }
    }
    class Masked {
      @Transform(({ value }) => value.slice(-1)) card = '1234';
      token = 'secret';
      @Transform(({ value }) => value === 'true') isActive = true;
      toJSON() {
        return { ...this, token: undefined, kind: 'card' };
      }
    }
    expect(await (await serve({}, () => [new Listed(), new Masked()])).call()).toBe(
      '[{"id":1},{"card":"4","isActive":true,"kind":"card"}]',
    );
  });

  it.each([[[]], [[new ClassSerializerInterceptor(new Reflector())]]])(
    "applies an output DTO's names and masks once, to plain objects and instances: case %#",
    async (interceptors) => {
      class Dto {
        @v.IsString() @Expose({ name: 'first_name' }) firstName: string;
        @v.IsNumber() @Transform(({ value }) => value / 100, { toPlainOnly: true }) price: number;
        @ApiProperty({ writeOnly: true }) password: string;
      }
      const plain = { firstName: 'Ann', price: 1250, password: 'secret' };
      const { call } = await serve({ outputSchema: [Dto] }, () => [plain, Object.assign(new Dto(), plain)], {
        configure: (app) => app.useGlobalInterceptors(...interceptors),
      });
      expect(JSON.parse(await call())).toEqual([0, 1].map(() => ({ first_name: 'Ann', price: 12.5 })));
    },
  );

  it('restores a discriminator, and reads a decimal column as @Type says', async () => {
    class Cat {
      @v.IsInt() lives = 9;
    }
    class Dto {
      @v.ValidateNested()
      @Type(() => Object, { discriminator: { property: 'kind', subTypes: [{ name: 'cat', value: Cat }] } })
      pet: unknown = new Cat();
      @v.IsNumber() @Type(() => Number) price: unknown = '12.50';
    }
    expect(await (await serve({ outputSchema: Dto }, () => new Dto())).call()).toBe(
      '{"pet":{"lives":9,"kind":"cat"},"price":12.5}',
    );
  });

  it('sends nothing that the official client refuses', async () => {
    const outputSchema = z.object({ url: z.url(), code: z.string().regex(/^ab$/i) });
    const { url, registry } = await serve(
      { outputSchema, inputSchema: { type: 'object', properties: { any: true } } },
      () => ({ url: 'https://a.example/café', code: 'AB' }),
    );
    registry.addTool({ name: 'blocks' }, () => [
      Content.image('data:image/png;base64,YWI', 'image/png'),
      Content.link('file:///a b.txt'),
    ]);
    registry.addTool({ name: 'form' }, (_args, { elicitation }) =>
      elicitation.form({
        message: '?',
        schema: z.object({ picks: z.array(z.union([z.literal('a'), z.literal('b')])) }),
      }),
    );
    registry.addResource({ name: 'menu', uri: 'docs://café' }, () => 'menu');
    const client = await connect('sdk 1.x', url, { elicit: () => accept({ picks: ['a'] }) });
    await client.listTools();
    expect((await client.call('tool')).structuredContent.code).toBe('AB');
    expect((await client.call('blocks')).content).toMatchObject([
      { data: 'YWI=' },
      { uri: 'file:///a%20b.txt' },
    ]);
    expect(await client.text('form')).toContain('"picks":["a"]');
    expect((await client.listResources()).resources[0].uri).toBe('docs://caf%C3%A9');
    for (const uri of ['docs://café', 'docs://caf%C3%A9'])
      expect((await client.readResource({ uri })).contents[0].text).toBe('menu');
  });

  it('keeps to the codes and the sampling messages that the specification allows', async () => {
    const use = {
      role: 'assistant' as const,
      content: { type: 'tool_use' as const, id: 'u', name: 'n', input: {} },
    };
    const result = {
      role: 'user' as const,
      content: { type: 'tool_result' as const, toolUseId: 'u', content: [] },
    };
    const { url, call, registry } = await serve({}, () =>
      Promise.reject(new McpException(-32050, 'Reserved')),
    );
    registry.addTool({ name: 'unanswered' }, (_args, { sampling }) =>
      sampling.createMessage({ messages: [use], maxTokens: 1 }),
    );
    registry.addTool({ name: 'history' }, (_args, { sampling }) =>
      sampling.createMessage({ messages: [use, result], maxTokens: 1 }),
    );
    expect([await call(), await call({}, 'unanswered')]).toEqual([-32603, -32603]);
    const client = await session(url, { capabilities: { sampling: {} } });
    expect((await client.call('history')).text).toContain('needs sampling.tools');
    for (const method of ['GET', 'DELETE', 'POST']) {
      const body = method === 'POST' ? { jsonrpc: '2.0', method: 'notifications/initialized' } : undefined;
      expect(
        (await client.post(body, { method, headers: { 'mcp-protocol-version': 'garbage' } })).status,
      ).toBe(400);
    }
  });
});

it("never runs a run-time tool without its guard, and uses the app's own instance of it", async () => {
  @Injectable()
  class Policy {}
  @Injectable()
  class Unknown {
    constructor(readonly policy: Policy) {}
    canActivate() {
      return false;
    }
  }
  @Injectable()
  class Provided extends Unknown {}
  @Module({ providers: [Policy, Provided] })
  class PolicyModule {}
  const { call, registry } = await serve({ decorators: [UseGuards(Provided)] }, () => 'in', {
    imports: [PolicyModule],
  });
  for (const name of ['a', 'b']) registry.addTool({ name, decorators: [UseGuards(Unknown)] }, () => 'in');
  expect([await call(), await call({}, 'a'), await call({}, 'b')]).toEqual([
    'Forbidden resource',
    -32603,
    -32603,
  ]);
});

it('keeps the rules of a base class that a decorator has replaced', async () => {
  const Traced = (target) => new Proxy(target, {});
  @Traced
  class Base {
    @v.IsString() @v.MaxLength(3) code: string;
  }
  class Derived extends Base {
    @v.IsString() name: string;
  }
  const { call } = await serve({ inputSchema: Derived }, ({ code }) => code);
  expect(await call({ name: 'a', code: 'abc' })).toBe('abc');
  expect(await call({ name: 'a' })).toContain('code: is required');
  expect(await call({ name: 'a', code: 'abcd' })).toContain('code: code must be shorter');
});
