import { describe, expect, it } from '@jest/globals';
import { Controller, Injectable, Module, Res, Scope, UseGuards } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import {
  Complete,
  McpContext,
  McpModule,
  Progress,
  Prompt,
  Resource,
  ResourceArg,
  ResourceTemplate,
  Tool,
  ToolArg,
  ToolArgs,
} from 'nest-mcp-server';
import { z } from 'zod';
import { bootError, SECRET, startApp } from './support/app.js';
import { META, stateless } from './support/wire.js';

const toolNames = async (url) =>
  (await stateless(url).request('tools/list')).result.tools.map(({ name }) => name);

describe('discovery', () => {
  @Injectable()
  class Policy {
    allows = false;
  }
  @Injectable()
  class Deny {
    constructor(private readonly policy: Policy) {}
    canActivate() {
      return this.policy.allows;
    }
  }
  const provider = (name, decorate: ClassDecorator = Injectable()) => {
    @decorate
    class Provider {
      @Tool({ name }) open() {
        return name;
      }
      @Tool({ name: `${name}_guarded` }) @UseGuards(Deny) guarded() {
        return 'let in';
      }
    }
    return Provider;
  };

  it('finds methods, with their guards, however the class is provided', async () => {
    const [Plain, Custom, Made, Value, Base, Scoped, Transient, ScopedMade] = [
      ...['plain', 'custom', 'made', 'value', 'inherited'].map((name) => provider(name)),
      provider('scoped', Injectable({ scope: Scope.REQUEST })),
      provider('transient', Injectable({ scope: Scope.TRANSIENT })),
      provider('scopedMade'),
    ];
    const { url, app } = await startApp({
      controllers: [provider('controller', Controller())],
      providers: [
        Policy,
        { provide: 'alias', useExisting: Plain },
        { provide: 'again', inject: [Plain], useFactory: (plain) => plain },
        Plain,
        { provide: 'custom', useClass: Custom },
        { provide: 'made', useFactory: async () => new Made() },
        { provide: 'value', useValue: new Value() },
        { provide: ScopedMade, scope: Scope.REQUEST, useFactory: () => new ScopedMade() },
        { provide: 'nothing', useValue: null },
        { provide: 'bare', useValue: Object.create(null) },
        class Derived extends Base {},
        Scoped,
        Transient,
      ],
    });
    const names = (await toolNames(url)).filter((name) => !name.endsWith('guarded'));
    expect(names).toEqual([
      'controller',
      'custom',
      'inherited',
      'made',
      'plain',
      'scoped',
      'scopedMade',
      'transient',
      'value',
    ]);
    const callAll = (suffix) =>
      Promise.all(names.map(async (name) => (await stateless(url).call(name + suffix)).text));
    expect(await callAll('')).toEqual(names);
    expect(await callAll('_guarded')).toEqual(names.map(() => 'Forbidden resource'));
    app.get(Policy).allows = true;
    expect(await callAll('_guarded')).toEqual(names.map(() => 'let in'));
  });

  it('does not expose an override that has lost its decorators', async () => {
    class Derived extends provider('base') {
      guarded() {
        return 'unguarded';
      }
    }
    expect(await toolNames((await startApp({ providers: [Policy, Derived] })).url)).toEqual(['base']);
  });

  it('works without decorator metadata, given explicit types', async () => {
    class Tools {
      count(n, progress) {
        return [n, progress instanceof Progress];
      }
    }
    ToolArg('n', { type: 'integer' })(Tools.prototype, 'count', 0);
    Tool()(Tools.prototype, 'count', {});
    expect(await bootError({ providers: [Tools] })).toContain(
      'Tools.count: parameter 2: nothing says what to pass',
    );
    McpContext(Progress)(Tools.prototype, 'count', 1);
    expect((await stateless((await startApp({ providers: [Tools] })).url).call('count', { n: 1 })).text).toBe(
      '[1,true]',
    );
  });
});

describe('boot checks', () => {
  it('list every mistake at once, each with its place and its fix', async () => {
    class Broken {
      @Tool() untyped(@ToolArg('tags') _tags: string[], _bare: string) {}
      @Tool({ name: 'has space' }) illegal() {}
      @Tool({ name: 'same' }) first() {}
      @Tool({ name: 'same' }) second() {}
      @Tool() twice(@ToolArg('a') _a: string, @ToolArg('a') _b: string) {}
      @Tool() open(@ToolArgs() _args: { a: string }) {}
      @Tool() headers(
        @ToolArg('a', { header: 'Id' }) _a: string,
        @ToolArg('b', { header: 'id' }) _b: string,
        @ToolArg('c', { header: 'a b' }) _c: string,
      ) {}
      @Tool() badDefault(@ToolArg('n', { default: 'five' }) _n: number) {}
      @Tool({ inputSchema: { type: 'object', properties: { a: { type: 'text' } } } }) invalid() {}
      @Tool({ inputSchema: { type: 'object', properties: { a: { $ref: 'https://example.com/a.json' } } } })
      remote() {}
      @Tool({ inputSchema: z.union([z.object({}), z.string()]) }) union() {}
      @Tool({ inputSchema: z.object({ at: z.date() }) }) date() {}
      @Tool({ scopes: ['a'], timeout: -1, requires: ['telepathy' as any] }) options() {}
      @Tool() response(@Res() _response) {}
      forgotten(@ToolArg('a') _a: string) {}
      @Resource({ uri: 'no scheme' }) uri() {}
      @ResourceTemplate({ uriTemplate: 'a://{x}' }) one() {}
      @ResourceTemplate({ uriTemplate: 'a://{y}{?q}' }) other() {}
      @ResourceTemplate({ uriTemplate: 'b://{x}{y}' }) glued() {}
      @ResourceTemplate({ uriTemplate: 'c://{x}' }) stray(@ResourceArg('id') _id: string) {}
      @Prompt() prompt() {}
      @Complete({ prompt: 'prompt', argument: 'a' }) argument() {}
      @Complete({ prompt: 'nope', argument: 'a' }) target() {}
    }
    const lines = (await bootError({ providers: [Broken] })).split('\n  - ').slice(1);
    expect(lines.toSorted()).toEqual(
      [
        "untyped: parameter 1: the type of its items is unknown; give it with @ToolArg('tags', { type: [String] })",
        'untyped: parameter 2: nothing says what to pass',
        'illegal: "has space" is not a legal tool name',
        'second: the tool "same" is already defined by Broken.first',
        'twice: parameter 2: the argument "a" is bound twice',
        'open: parameter 1: the type of @ToolArgs() is unknown',
        'headers: header "id" of "b" is used twice',
        'headers: header "a b" of "c" must be an HTTP token',
        'badDefault: parameter 1: the default: expected number',
        'invalid: the JSON Schema is not valid',
        "remote: the JSON Schema is not valid: can't resolve reference",
        'union: the arguments must be one object',
        'date: the zod schema has no JSON Schema',
        'options: requires: must be one of',
        'options: timeout: must be at least 1',
        'options: scopes need the auth option',
        'response: parameter 1: an MCP call has no response',
        'forgotten: it has MCP parameters but no @Tool()',
        'uri: "no scheme" is not a URI',
        'other: the template a://{y}{?q} is ambiguous',
        'glued: the URI template b://{x}{y} is ambiguous',
        'stray: "id" is not a variable of c://{x}',
        'argument: "a" is not an argument of "prompt"',
        'target: @Complete names the prompt "nope"',
      ]
        .toSorted()
        .map((start) => expect.stringContaining(`Broken.${start}`)),
    );
  });

  it('warn of a name that model APIs refuse, and of a missing secret', async () => {
    class Tools {
      @Tool({ name: 'orders.find' }) find() {}
    }
    const { logged } = await startApp({ providers: [Tools] });
    expect(logged('warn')).toMatch(/"orders.find"[^]*single instance only/);
    expect(logged('log')).toContain(
      'Serving nest-mcp-server at /mcp: 1 tool, 0 prompts, 0 resources, 0 resource templates',
    );
    expect((await startApp({ mcp: { requestStateSecret: SECRET } })).logged('warn')).toBe('');
  });

  it('list every bad option, and never the secret', async () => {
    const mcp = {
      maxSessions: 'many',
      mrtrMode: 'later',
      requestStateSecret: 'hunter2',
      allowedOrigins: ['app.example.com'],
      pageSize: 0,
      answerTimeout: 2 ** 31,
      serverNmae: 'x',
      auth: {},
    };
    const message = await bootError({ mcp });
    for (const name of Object.keys(mcp)) expect(message).toContain(`- ${name}: `);
    expect(message).not.toContain('hunter2');
  });
});

describe('forRootAsync', () => {
  @Injectable()
  class Factory {
    createMcpOptions() {
      return { serverName: 'configured' };
    }
  }
  @Module({ providers: [Factory], exports: [Factory] })
  class FactoryModule {}
  const config = () =>
    ConfigModule.forRoot({ ignoreEnvFile: true, load: [() => ({ NAME: 'configured', MAX: '5' })] });

  it.each([
    [
      'useFactory',
      () => ({
        imports: [config()],
        inject: [ConfigService],
        useFactory: async (c) => ({
          serverName: c.get('NAME'),
          maxSessions: c.get('MAX'),
          title: c.get('UNSET'),
        }),
      }),
    ],
    ['useClass', () => ({ useClass: Factory })],
    ['useExisting', () => ({ imports: [FactoryModule], useExisting: Factory })],
  ])('takes %s', async (_name, options) => {
    const { origin } = await startApp({
      mcp: null,
      imports: [McpModule.forRootAsync({ ...options(), path: 'ai/mcp' })],
    });
    expect(
      (await stateless(`${origin}/ai/mcp`).request('tools/list')).result._meta[`${META}serverInfo`].name,
    ).toBe('configured');
  });

  it('refuses an option on the wrong side of the factory', async () => {
    expect(() => McpModule.forRootAsync({ useClass: Factory, auth: {} } as any)).toThrow(
      'return auth from the factory',
    );
    expect(
      await bootError({
        mcp: null,
        imports: [McpModule.forRootAsync({ useFactory: () => ({ path: 'x' }) as any })],
      }),
    ).toContain('path: belongs beside useFactory');
  });

  it('has no endpoint with path: false', async () => {
    expect(
      (await stateless((await startApp({ mcp: { path: false } })).url).request('tools/list')).status,
    ).toBe(404);
  });
});

it('says what to do when McpModule is imported without forRoot()', async () => {
  expect(await bootError({ mcp: null, imports: [McpModule] })).toContain('Import McpModule.forRoot()');
});
