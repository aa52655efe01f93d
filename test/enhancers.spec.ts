import { describe, expect, it } from '@jest/globals';
import {
  Catch,
  ClassSerializerInterceptor,
  createParamDecorator,
  Headers,
  Inject,
  Injectable,
  Scope,
  UnauthorizedException,
  UseFilters,
  UseGuards,
  UseInterceptors,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import {
  APP_GUARD,
  APP_INTERCEPTOR,
  BaseExceptionFilter,
  ContextIdFactory,
  HttpAdapterHost,
  Reflector,
  REQUEST,
} from '@nestjs/core';
import { Transform, Type } from 'class-transformer';
import { IsInt, IsOptional, IsString, ValidateNested } from 'class-validator';
import {
  Complete,
  Content,
  McpExecutionContext,
  Prompt,
  PromptArg,
  Resource,
  Tool,
  ToolArg,
  ToolArgs,
  ToolCallException,
  ToolResult,
} from 'nest-mcp-server';
import { map, of } from 'rxjs';
import { ADAPTERS } from './support/adapters.js';
import { sleep, startApp } from './support/app.js';
import { ERAS } from './support/clients.js';
import { onWire, stateless } from './support/wire.js';

class NoteDto {
  @IsString() @Transform(({ value }) => `${value}!`) text: string;
  @IsOptional() @IsInt() n?: number;
}

describe.each(ERAS)('enhancers in the %s era', (era) => {
  it('run in order, and guards see converted arguments before validation', async () => {
    const seen: unknown[] = [];
    const guard = {
      canActivate(context) {
        const mcp = McpExecutionContext.from(context);
        seen.push([
          context.getType(),
          context.getClass(),
          context.getHandler(),
          mcp.getKind(),
          mcp.getName(),
          mcp.getArguments(),
          mcp.getConnection().era,
        ]);
        return of(context.switchToHttp().getRequest().headers['x-allow'] === 'yes');
      },
    };
    @Injectable()
    class Double {
      transform(value, { type, data }) {
        seen.push(`pipe ${type} ${data}`);
        return value * 2;
      }
    }
    const Agent = createParamDecorator(
      (header, context) => context.switchToHttp().getRequest().headers[header],
    );
    @UseGuards(guard)
    class Tools {
      @Tool()
      @UseInterceptors({
        intercept: (_context, next) => (
          seen.push('interceptor'),
          next.handle().pipe(map((value) => `<${value}>`))
        ),
      })
      run(
        @ToolArg('n', Double) n: number,
        @ToolArg('unit', { default: 'm' }) unit: string,
        @Agent('x-allow') custom,
        @Headers('x-allow') header,
      ) {
        return `${n}${unit} ${custom} ${header}`;
      }
    }
    const client = await onWire(era, (await startApp({ providers: [Tools] })).url);
    expect((await client.call('run', { n: '4' }, {}, { headers: { 'x-allow': 'yes' } })).text).toBe(
      '<8m yes yes>',
    );
    expect(seen).toEqual([
      ['http', Tools, Tools.prototype.run, 'tool', 'run', { n: 4, unit: 'm' }, era],
      'interceptor',
      'pipe custom n',
    ]);
    expect(await client.call('run', { n: 'bad', extra: 1 })).toMatchObject({
      status: 200,
      text: 'Forbidden resource',
      result: { isError: true },
    });
  });

  it("make a guard's UnauthorizedException a 401, and a method's an error of the call", async () => {
    const refuse = () => {
      throw new UnauthorizedException('Expired');
    };
    class Tools {
      @Tool() @UseGuards({ canActivate: refuse }) guarded() {}
      @Tool() upstream() {
        refuse();
      }
    }
    const client = await onWire(era, (await startApp({ providers: [Tools] })).url);
    const reply = await client.call('guarded');
    expect([reply.status, reply.error.message, reply.headers.get('www-authenticate')]).toEqual([
      401,
      'Expired',
      'Bearer',
    ]);
    expect(await client.call('upstream')).toMatchObject({ status: 200, text: 'Expired' });
  });
});

it('runs @Transform once, whatever ValidationPipe the app has', async () => {
  class Tools {
    @Tool() @UsePipes(new ValidationPipe({ transform: true, validateCustomDecorators: true })) note(
      @ToolArgs() note: NoteDto,
    ) {
      return note.text;
    }
  }
  const { url } = await startApp({
    providers: [Tools],
    configure: (app) => app.useGlobalPipes(new ValidationPipe({ transform: true, whitelist: true })),
  });
  expect((await stateless(url).call('note', { text: 'a' })).text).toBe('a!');
});

describe.each(ADAPTERS)('filters on %s', (_name, adapter) => {
  class Conflict extends Error {}
  const filter = (handle, ...types) => {
    @Catch(...types)
    class Filter {
      catch = handle;
    }
    return new Filter();
  };
  const responseOf = (host) => host.switchToHttp().getResponse();
  @Catch()
  class ThroughAdapter {
    constructor(private readonly host: HttpAdapterHost) {}
    catch(_error, host) {
      this.host.httpAdapter.reply(responseOf(host), { message: 'Through the adapter' }, 422);
    }
  }
  @Catch()
  class Inherited extends BaseExceptionFilter {}

  it.each([
    [
      filter((error, host) => responseOf(host).status(409).json({ message: error.message }), Conflict),
      'Taken',
    ],
    [
      filter(
        async (_error, host) =>
          void (await sleep(1), responseOf(host).code(400).header('x', 'y').send({ code: 'E1' })),
      ),
      '{"code":"E1"}',
    ],
    [filter((error, host) => responseOf(host).status(500).json({ message: error.message })), -32603],
    [filter((error, host) => responseOf(host).json({ message: error.message })), -32603],
    [filter(() => Promise.reject(new ToolCallException('Rethrown'))), 'Rethrown'],
    [filter(() => new ToolResult({ content: 'Recovered' })), 'Recovered'],
    [filter((error) => ({ leaked: error.message })), -32603],
    [filter(async () => {}), -32603],
    [ThroughAdapter, 'Through the adapter'],
    [Inherited, -32603],
  ])('become the error of the call: case %#', async (given, expected) => {
    @UseFilters(given)
    class Tools {
      @Tool() fail() {
        throw new Conflict('Taken');
      }
      @Tool() decline() {
        throw new ToolCallException('Declined');
      }
    }
    const client = stateless((await startApp({ providers: [Tools], adapter })).url);
    const { status, text, error } = await client.call('fail');
    expect([status, text ?? error.code]).toEqual([200, expected]);
    expect((await client.call('decline')).text).toBe('Declined');
  });
});

describe('interceptors that wrap results', () => {
  class Partial {
    @IsOptional() @IsString() name?: string;
    @IsOptional() @IsString() message?: string;
  }
  class Node {
    @IsString() name: string;
    @IsOptional() @ValidateNested() @Type(() => Node) parent?: Node;
  }
  class Tools {
    @Tool() block() {
      return [Content.text('secret'), Content.resource({ uri: 'a://b', text: 'c' })];
    }
    @Tool() full() {
      return new ToolResult({ content: 'secret', isError: true });
    }
    @Tool({ outputSchema: Node }) typed() {
      return { name: 'secret', parent: { name: 'root' } };
    }
    @Tool({ outputSchema: Partial }) optional() {
      return { name: 'secret' };
    }
    @Prompt() prompt(@PromptArg('a', { required: false }) _a: string) {
      return 'secret';
    }
    @Complete({ prompt: 'prompt', argument: 'a' }) complete() {
      return ['secret'];
    }
    @Resource({ uri: 'a://bytes' }) bytes() {
      return Buffer.from('hi');
    }
  }
  const mapping = (change) => ({ intercept: (_context, next) => next.handle().pipe(map(change)) });
  const redact = mapping((value) =>
    Buffer.isBuffer(value) ? value : JSON.parse(JSON.stringify(value).replaceAll('secret', '***')),
  );
  const start = async (...interceptors) =>
    stateless(
      (await startApp({ providers: [Tools], configure: (app) => app.useGlobalInterceptors(...interceptors) }))
        .url,
    );

  it.each([
    ['{ data }', [mapping((data) => ({ data })), redact]],
    [
      'a serializer around { status, data, meta }',
      [
        new ClassSerializerInterceptor(new Reflector()),
        mapping((data) => ({ status: 200, data, meta: { at: 1 } })),
        redact,
      ],
    ],
    ['nothing', [redact]],
  ])('keep results whole inside %s, and their redaction holds', async (_name, interceptors) => {
    const client = await start(...interceptors);
    expect((await client.call('block')).result.content).toEqual([
      { type: 'text', text: '***' },
      { type: 'resource', resource: { uri: 'a://b', text: 'c' } },
    ]);
    expect((await client.call('full')).result).toMatchObject({ content: [{ text: '***' }], isError: true });
    expect((await client.call('typed')).result.structuredContent).toEqual({
      name: '***',
      parent: { name: 'root' },
    });
    expect((await client.call('optional')).result.structuredContent).toEqual({ name: '***' });
    expect((await client.request('prompts/get', { name: 'prompt' })).result.messages[0].content.text).toBe(
      '***',
    );
    expect(
      (
        await client.request('completion/complete', {
          ref: { type: 'ref/prompt', name: 'prompt' },
          argument: { name: 'a', value: '' },
        })
      ).result.completion.values,
    ).toEqual(['***']);
    expect((await client.request('resources/read', { uri: 'a://bytes' })).result.contents[0].blob).toBe(
      'aGk=',
    );
  });

  it("tell the method's value from the envelope's own, and fail where they cannot", async () => {
    const envelope = mapping((data) => ({ message: 'OK', data }));
    const plain = await start(envelope);
    expect((await plain.request('prompts/get', { name: 'prompt' })).result.messages[0].content.text).toBe(
      'secret',
    );
    expect((await plain.call('optional')).text).toBe('{"name":"secret"}');
    const redacted = await start(envelope, redact);
    expect((await redacted.request('prompts/get', { name: 'prompt' })).error.code).toBe(-32603);
    expect((await redacted.call('optional')).error.code).toBe(-32603);
  });

  it('keep content through a serializer that excludes everything unlisted', async () => {
    const client = await start(
      new ClassSerializerInterceptor(new Reflector(), { excludeExtraneousValues: true }),
    );
    expect((await client.call('block')).result.content[1]).toEqual({
      type: 'resource',
      resource: { uri: 'a://b', text: 'c' },
    });
  });
});

describe('scopes', () => {
  it('give scoped global enhancers the request, and leave a singleton a singleton', async () => {
    @Injectable({ scope: Scope.REQUEST })
    class Guard {
      constructor(@Inject(REQUEST) private readonly request) {}
      canActivate(context) {
        return !McpExecutionContext.from(context) || this.request.headers['x-user'] === 'ann';
      }
    }
    @Injectable({ scope: Scope.TRANSIENT })
    class Mark {
      intercept(_context, next) {
        return next.handle().pipe(map((value) => `#${value}`));
      }
    }
    class Tools {
      calls = 0;
      @Tool() count() {
        return ++this.calls;
      }
    }
    const { url } = await startApp({
      providers: [
        Tools,
        { provide: APP_GUARD, useClass: Guard },
        { provide: APP_INTERCEPTOR, useClass: Mark },
      ],
    });
    const as = async (user) => (await stateless(url, { headers: { 'x-user': user } }).call('count')).text;
    expect([await as('ann'), await as('bob'), await as('ann')]).toEqual(['#1', 'Forbidden resource', '#2']);
  });

  it('keep a durable provider for each tenant', async () => {
    const tenants = new Map();
    ContextIdFactory.apply({
      attach(contextId, request: any) {
        const tenant = request.headers['x-tenant'];
        if (!tenants.has(tenant)) tenants.set(tenant, ContextIdFactory.create());
        return {
          resolve: (info) => (info.isTreeDurable ? tenants.get(tenant) : contextId),
          payload: { tenant },
        };
      },
    });
    @Injectable({ scope: Scope.REQUEST, durable: true })
    class Tools {
      calls = 0;
      constructor(@Inject(REQUEST) private readonly request) {}
      @Tool() count() {
        return `${this.request.tenant} ${++this.calls}`;
      }
    }
    const { url } = await startApp({ providers: [Tools] });
    const as = async (tenant) =>
      (await stateless(url, { headers: { 'x-tenant': tenant } }).call('count')).text;
    const texts = [await as('a'), await as('b'), await as('a')];
    ContextIdFactory.apply(undefined as any);
    expect(texts).toEqual(['a 1', 'b 1', 'a 2']);
  });
});
