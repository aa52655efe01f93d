import { Readable } from 'node:stream';
import { describe, expect, it } from '@jest/globals';
import {
  Body,
  Controller,
  DefaultValuePipe,
  Get,
  Inject,
  Injectable,
  Module,
  Param,
  ParseEnumPipe,
  ParseIntPipe,
  Patch,
  Post,
  Query,
  Redirect,
  Req,
  Header,
  Sse,
  StreamableFile,
  UnauthorizedException,
  UseInterceptors,
  Version,
  VersioningType,
  Res,
  Scope,
  UploadedFile,
  UseGuards,
  ValidationPipe,
} from '@nestjs/common';
import { NestFactory, REQUEST } from '@nestjs/core';
import { FileInterceptor } from '@nestjs/platform-express';
import { ApiConsumes, ApiQuery } from '@nestjs/swagger';
import { Test } from '@nestjs/testing';
import { Exclude, Transform, Type } from 'class-transformer';
import { IsBoolean, IsInt, IsOptional, MinLength } from 'class-validator';
import compression from 'compression';
import {
  Content,
  Elicitation,
  McpModule,
  McpRegistry,
  Progress,
  Tool,
  ToolArg,
  ToolCallException,
  WrapBusinessError,
} from 'nest-mcp-server';
import { McpTestClient } from 'nest-mcp-server/testing';
import { map } from 'rxjs';
import { ADAPTERS } from './support/adapters.js';
import { bootError, sleep, startApp, until } from './support/app.js';
import { accept, connect, ERAS } from './support/clients.js';
import { read, session, stateless } from './support/wire.js';

class FilterDto {
  @IsOptional() @Type(() => Number) @IsInt() page?: number;
  @IsOptional() @Transform(({ value }) => value === 'true') @IsBoolean() open?: boolean;
}

class ChangeDto {
  @MinLength(2) @Transform(({ value }) => `${value}!`) note: string;
}

enum Sort {
  Asc = 'asc',
  Desc = 'desc',
}

@Injectable({ scope: Scope.REQUEST })
class OwnerGuard {
  constructor(@Inject(REQUEST) private readonly request) {}

  async canActivate(context) {
    await sleep(5);
    const { method, params, headers } = this.request;
    return (
      context.switchToHttp().getRequest() === this.request &&
      (method === 'GET' || params.shop === headers['x-shop'])
    );
  }
}

@Controller('shops/:shop/orders')
@UseGuards(OwnerGuard)
class OrdersController {
  @Inject(REQUEST) private readonly request;

  @Tool() @Get() list(@Query() filter: FilterDto) {
    return { ...filter, isDto: filter instanceof FilterDto, url: this.request.url };
  }

  @Tool()
  @Get(':id')
  @ApiQuery({ name: 'fields', description: 'Which fields', required: false })
  one(
    @Param('id') @ToolArg('id', { description: 'The order' }) id: string,
    @Query('limit', new DefaultValuePipe(5), ParseIntPipe) limit: number,
    @Query('sort', new ParseEnumPipe(Sort, { optional: true })) sort: Sort,
    @Query('fields') fields: string,
    @Query('raw') raw: number,
  ) {
    return { id, limit, sort, fields, raw };
  }

  @Tool() @Patch(':id') change(
    @Param('id', ParseIntPipe) id: number,
    @Body() change: ChangeDto,
    progress: Progress,
  ) {
    progress?.report(1);
    return { id, ...change, isDto: change instanceof ChangeDto };
  }

  @Tool() @Post('bulk') bulk(@Body() @ToolArg('changes', { type: [ChangeDto] }) changes: ChangeDto[]) {
    return changes.length;
  }
}

const withPipe = (app) => app.useGlobalPipes(new ValidationPipe({ transform: true }));

describe('routes as tools', () => {
  it('have one flat schema', async () => {
    const { url } = await startApp({ controllers: [OrdersController] });
    const schemas = Object.fromEntries(
      (await stateless(url).request('tools/list')).result.tools.map(({ name, inputSchema }) => [
        name,
        inputSchema,
      ]),
    );
    const shop = { type: 'string', minLength: 1 };
    expect(schemas.one).toEqual({
      type: 'object',
      properties: {
        shop,
        id: { type: 'string', minLength: 1, description: 'The order' },
        limit: { type: 'integer' },
        sort: { type: 'string', enum: ['asc', 'desc'] },
        fields: { type: 'string', description: 'Which fields' },
        raw: { type: 'number' },
      },
      required: ['id', 'shop'],
      additionalProperties: false,
    });
    expect(schemas.change.properties).toEqual({
      shop,
      id: { type: 'integer' },
      note: { type: 'string', minLength: 2 },
    });
    expect(schemas.bulk.required).toEqual(['changes', 'shop']);
  });

  describe.each(ADAPTERS)('on %s', (_name, adapter) => {
    it.each(ERAS)('give the pipes what REST would, in the %s era', async (era) => {
      const { url, origin } = await startApp({
        controllers: [OrdersController],
        adapter,
        configure: withPipe,
      });
      const client = await connect(era, url, { headers: { 'x-shop': 'a' } });
      const rest = async (path) => (await read(await fetch(origin + path))).raw;
      const path = '/shops/a%2Fb%3F/orders?page=2&open=true';
      expect(await client.text('list', { shop: 'a/b?', page: 2, open: true })).toBe(await rest(path));
      expect(JSON.parse(await rest(path))).toEqual({ page: 2, open: true, isDto: true, url: path });
      expect(await client.text('one', { shop: 'a', id: 'x', sort: 'asc', raw: 3 })).toBe(
        await rest('/shops/a/orders/x?sort=asc&raw=3'),
      );
      expect(await client.text('change', { shop: 'a', id: 1, note: 'n' })).toBe(
        '{"id":1,"note":"n!","isDto":true}',
      );
      expect(await client.text('change', { shop: 'b', id: 1, note: 'n' })).toBe('Forbidden resource');
      expect(await client.text('change', { shop: 'a', id: 1, note: '' })).toContain('note must be longer');
    });
  });

  it('are validated without a ValidationPipe too', async () => {
    const client = stateless((await startApp({ controllers: [OrdersController] })).url, {
      headers: { 'x-shop': 'a' },
    });
    expect((await client.call('change', { shop: 'a', id: 1, note: 'n' })).text).toBe(
      '{"id":1,"note":"n","isDto":false}',
    );
    expect((await client.call('bulk', { shop: 'a', changes: [{ note: '' }] })).text).toContain(
      'changes[0].note: note must be longer',
    );
    expect((await client.call('one', { shop: 'a', id: '' })).text).toContain(
      'id: is required, and must not be empty',
    );
  });

  it("are validated where the app's ValidationPipe would skip them", async () => {
    const client = stateless((await startApp({ controllers: [OrdersController], configure: withPipe })).url, {
      headers: { 'x-shop': 'a' },
    });
    expect((await client.call('bulk', { shop: 'a', changes: [{ note: '' }] })).text).toContain(
      'changes[0].note: note must be longer',
    );
  });

  it('give each call of a batch its own view of the request', async () => {
    const client = await session((await startApp({ controllers: [OrdersController] })).url, {
      version: '2025-03-26',
      headers: { 'x-shop': 'a' },
    });
    const calls = ['a', 'b', 'a', 'b'].map((shop, id) => ({
      jsonrpc: '2.0',
      id,
      method: 'tools/call',
      params: { name: 'change', arguments: { shop, id, note: 'n' } },
    }));
    expect((await client.post(calls)).messages[0].map(({ result }) => !!result.isError)).toEqual([
      false,
      true,
      false,
      true,
    ]);
  });

  it('stop the boot where a tool could never work', async () => {
    @Controller()
    class Broken {
      @Tool() @Post('a') upload(@UploadedFile() _file) {}
      @Tool() @Post('b') @UseInterceptors(FileInterceptor('file')) intercepted() {}
      @Tool() @Post('c') @ApiConsumes('multipart/form-data') documented() {}
      @Tool() @Sse('d') events() {}
      @Tool({ task: 'optional' }) @Post('e') slow() {}
    }
    expect((await bootError({ controllers: [Broken] })).split('\n').slice(1)).toEqual(
      [
        'upload: a tool cannot send an upload',
        'intercepted: a tool cannot send an upload',
        'documented: a tool cannot send an upload',
        'events: a route with @Sse()',
        'slow: a route cannot run as a task',
      ].map((text) => expect.stringContaining(text)),
    );
  });

  it("call each module's configure() once, with Nest's own consumer", async () => {
    const consumers: unknown[] = [];
    @Module({ controllers: [OrdersController] })
    class Translations {
      configure(consumer) {
        consumers.push(consumer.httpAdapter.getType());
      }
    }
    await startApp({ imports: [Translations] });
    expect(consumers).toEqual(['express']);
  });

  it('are left out of an application context, which has no routes', async () => {
    @Module({ imports: [McpModule.forRoot()], controllers: [OrdersController] })
    class Worker {}
    const context = await NestFactory.createApplicationContext(Worker, { logger: false });
    expect(context.get(McpRegistry).list()).toEqual([]);
    await context.close();
  });
});

describe.each(ADAPTERS)('on %s, a route tool', (name, adapter) => {
  const serve = async (controllers, configure?, mcp?) =>
    stateless((await startApp({ controllers, adapter, configure, mcp })).url);

  it.each([
    { type: VersioningType.URI },
    { type: VersioningType.HEADER, header: 'X-Version' },
    { type: VersioningType.MEDIA_TYPE, key: 'v=' },
    { type: VersioningType.CUSTOM, extractor: (request) => request.headers['x-version'] ?? '' },
  ])('asks for its own version: %j', async (versioning) => {
    @Controller('cats')
    class Cats {
      @Tool() @Version('1') @Get() first() {
        return 'first';
      }
      @Tool() @Version(['2', '3']) @Get() second() {
        return 'second';
      }
    }
    const client = await serve([Cats], (app) => app.enableVersioning({ ...versioning }));
    const options = { headers: { 'x-version': '1' } };
    expect([(await client.call('first')).text, (await client.call('second', {}, {}, options)).text]).toEqual([
      'first',
      'second',
    ]);
  });

  it('fills optional, wildcard and shared segments, and takes a number', async () => {
    @Controller()
    class Paths {
      @Tool() @Get(['books', 'books/:id']) books(@Param() params) {
        return { ...params };
      }
      @Tool() @Get(name === 'Fastify' ? 'files/*' : 'files/*path') file(@Param() params) {
        return [Object.values(params)].flat(2).join('/');
      }
      @Tool() @Get('trips/:from-:to') trip(@Param() params) {
        return { ...params };
      }
    }
    const client = await serve([Paths]);
    const text = async (tool, args) => (await client.call(tool, args)).text;
    expect([await text('books', {}), await text('books', { id: 7 })]).toEqual(['{}', '{"id":"7"}']);
    expect(await text('file', { path: 'a b/c?.txt' })).toBe('a b/c?.txt');
    expect(await text('file', { path: 'a/../../books' })).toContain("does not reach this tool's own route");
    expect(await text('trip', { from: 'a', to: 'b' })).toBe('{"from":"a","to":"b"}');
    const ambiguous = [
      await text('trip', { from: 'a-b', to: 'c' }),
      await text('trip', { from: 'a', to: 'b-c' }),
    ];
    expect(ambiguous.filter((reply) => reply.includes('does not reach'))).toHaveLength(1);
    expect(await text('trip', { from: 'a' })).toContain('to: is required');
    expect(await text('books', { id: '\ud800' })).toContain('surrogate');
    expect(await text('books', { id: 'x'.repeat(20_000) })).toContain('longer than the limit');
  });

  it('does not reach the endpoint itself', async () => {
    @Controller()
    class Short {
      @Tool() @Post(':code') follow(@Param('code') code: string, @Body() _body) {
        return code;
      }
    }
    @Module({ controllers: [Short] })
    class Links {}
    const client = stateless((await startApp({ imports: [Links], adapter })).url);
    expect((await client.call('follow', { code: 'a' })).text).toBe('a');
    expect(
      (await client.call('follow', { code: 'mcp', jsonrpc: '2.0', id: 1, method: 'ping' })).text,
    ).toContain('does not reach');
  });

  it('replies by content type', async () => {
    const bytes = Buffer.from([0, 255, 1]);
    @Controller()
    class Files {
      @Tool() @Get('a') @Header('Content-Type', 'image/png') image() {
        return new StreamableFile(bytes);
      }
      @Tool() @Get('b') sound() {
        return new StreamableFile(bytes, { type: 'audio/wav' });
      }
      @Tool() @Get('c') pdf() {
        return new StreamableFile(bytes, { type: 'application/pdf' });
      }
      @Tool() @Get('d') csv() {
        return new StreamableFile(Buffer.from('né', 'latin1'), { type: 'text/csv; charset=iso-8859-1' });
      }
      @Tool() @Get('e') @Redirect('/a', 301) moved() {}
      @Tool() @Get('f') block() {
        return Content.link('shop://cart');
      }
      @Tool() @Get('g') chunked(@Res() response) {
        const raw = response.raw ?? response;
        raw.writeHead(200, { 'Transfer-Encoding': 'chunked', 'Content-Type': 'text/plain' }).write('one ');
        raw.end('two');
      }
      @Tool() @Get('h') endless() {
        return new StreamableFile(
          new Readable({
            read() {
              this.push(Buffer.alloc(65_536));
            },
          }),
        );
      }
      @Tool({ outputSchema: ChangeDto }) @Get('i') typed() {
        return { note: 'ab', extra: 1 };
      }
    }
    const client = await serve([Files], (app) => app.use(compression({ threshold: 0 })), {
      maxResultBytes: 1_000_000,
    });
    const block = async (tool) => (await client.call(tool)).result.content[0];
    expect(await block('image')).toEqual({ type: 'image', mimeType: 'image/png', data: 'AP8B' });
    expect(await block('sound')).toEqual({ type: 'audio', mimeType: 'audio/wav', data: 'AP8B' });
    expect((await block('pdf')).resource).toMatchObject({ mimeType: 'application/pdf', blob: 'AP8B' });
    expect([(await block('csv')).text, (await block('chunked')).text]).toEqual(['né', 'one two']);
    expect(await block('moved')).toMatchObject({
      type: 'resource_link',
      uri: expect.stringMatching(/^http:\/\/127.0.0.1:\d+\/a$/),
    });
    expect(await block('block')).toMatchObject({ type: 'resource_link', uri: 'shop://cart' });
    expect((await block('endless')).text).toContain('maxResultBytes');
    expect((await client.call('typed')).result.structuredContent).toEqual({ note: 'ab' });
  });

  it('hides what @Exclude hides, and changes nothing else, where the app has no serializer', async () => {
    class Account {
      @Exclude() hash = 'secret';
      @Transform(() => 'transformed') name = 'Ann';
      seen = new Date(0);
    }
    class Row {
      account = new Account();
      toJSON() {
        return { account: { ...this.account } };
      }
    }
    @Controller()
    class Accounts {
      @Tool()
      @Get('a')
      @UseInterceptors({ intercept: (_context, next) => next.handle().pipe(map((data) => ({ data }))) })
      wrapped() {
        return [new Row()];
      }
      @Tool() @Get('b') byHand(@Res() response) {
        response.send(new Account());
      }
    }
    const client = await serve([Accounts]);
    const account = '{"name":"Ann","seen":"1970-01-01T00:00:00.000Z"}';
    expect([(await client.call('wrapped')).text, (await client.call('byHand')).text]).toEqual([
      `{"data":[{"account":${account}}]}`,
      account,
    ]);
  });

  it("shows the module's own errors, and tells a guard's 401 from the handler's", async () => {
    const refuse = () => {
      throw new UnauthorizedException('Expired');
    };
    @Controller()
    class Failing {
      @Tool() @Get('a') declined() {
        throw new ToolCallException('Declined');
      }
      @Tool() @Get('b') @WrapBusinessError() business() {
        throw new Error('Sold out');
      }
      @Tool() @Get('c') upstream() {
        refuse();
      }
      @Tool() @Get('d') @UseGuards({ canActivate: refuse }) guarded() {}
    }
    const { url, logged } = await startApp({ controllers: [Failing], adapter });
    const replies = await Promise.all(
      ['declined', 'business', 'upstream', 'guarded'].map((tool) => stateless(url).call(tool)),
    );
    expect(replies.map(({ status, text, error }) => [status, text ?? error.message])).toEqual([
      [200, 'Declined'],
      [200, 'Sold out'],
      [200, 'Expired'],
      [401, 'Expired'],
    ]);
    expect(logged('error')).toBe('');
  });

  it.each(ERAS)('asks in the %s era, and runs its handler once', async (era) => {
    const seen: string[] = [];
    @Controller()
    class Orders {
      constructor(private readonly elicitation: Elicitation) {}
      @Tool() @Post() @UseGuards({ canActivate: () => !!seen.push('guard') }) async order(
        progress?: Progress,
      ) {
        seen.push('handler');
        progress?.report(1, 2, 'begun');
        return [
          (await this.elicitation.form({ message: 'One?' })).action,
          (await this.elicitation.form({ message: 'Two?' })).action,
        ];
      }
    }
    const client = await connect(era, (await startApp({ controllers: [Orders], adapter })).url, {
      elicit: () => accept(),
    });
    const reports: unknown[] = [];
    expect(
      await client.text(
        'order',
        {},
        { onprogress: ({ message }) => message === 'begun' && reports.push(message) },
      ),
    ).toBe('["accept","accept"]');
    expect([seen, reports.length]).toEqual([
      era === 'session' ? ['guard', 'handler'] : ['guard', 'handler', 'guard', 'guard'],
      1,
    ]);
  });

  it('gets the timeout that it sets on its response', async () => {
    @Controller()
    class Slow {
      @Tool() @Get() wait(@Res() response) {
        const raw = response.raw ?? response;
        raw.setTimeout(20, () => raw.writeHead(408).end());
      }
    }
    expect((await (await serve([Slow])).call('wait')).text).toBe('Request Timeout');
  });

  it('closes its request when the call is cancelled', async () => {
    const seen: string[] = [];
    @Controller()
    class Slow {
      @Tool({ timeout: 30 }) @Get() wait(@Res() response) {
        (response.raw ?? response).on('close', () => seen.push('closed'));
      }
    }
    expect((await (await serve([Slow])).call('wait')).text).toContain('timed out');
    await until(() => seen.length === 1);
  });

  it('gets the user and the token of the caller, and no header of the MCP message', async () => {
    @Controller()
    class Me {
      @Tool() @Get() me(@Req() request) {
        return [
          request.user ?? request.raw.user,
          request.auth.subject,
          Object.keys(request.headers).filter((header) => /^(mcp|content|x)-/.test(header)),
        ];
      }
    }
    const auth = {
      resource: 'https://example.com/mcp',
      authorizationServers: ['https://example.com'],
      verifier: () => ({ subject: 'ann', scopes: [] }),
    };
    const client = await serve(
      [Me],
      (app) => app.use('/mcp', (request, _response, next) => ((request.user = 'Ann'), next())),
      { auth },
    );
    expect(
      (await client.call('me', {}, {}, { headers: { authorization: 'Bearer a', 'x-tenant': 'a' } })).text,
    ).toBe('["Ann","ann",["x-tenant"]]');
  });

  it('works in the test kit, in an app that does not listen', async () => {
    const module = await Test.createTestingModule({
      imports: [McpModule.forRoot()],
      controllers: [OrdersController],
    }).compile();
    const app = name === 'Express' ? module : module.createNestApplication(adapter());
    for (const era of ERAS) {
      const client = await McpTestClient.connect(app, { era, caller: { headers: { 'x-shop': 'a' } } });
      expect((await client.callTool('change', { shop: 'a', id: 1, note: 'no' })).text).toBe(
        '{"id":1,"note":"no","isDto":false}',
      );
      expect((await client.callTool('change', { shop: 'b', id: 1, note: 'no' })).text).toBe(
        'Forbidden resource',
      );
    }
    await app.close();
  });
});
