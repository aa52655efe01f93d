import { describe, expect, it } from '@jest/globals';
import {
  Body,
  Controller,
  DefaultValuePipe,
  Delete,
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
  RequestMethod,
  Res,
  Scope,
  UploadedFile,
  UseGuards,
  ValidationPipe,
} from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { ApiQuery } from '@nestjs/swagger';
import { Transform, Type } from 'class-transformer';
import { IsBoolean, IsInt, IsOptional, IsString, MinLength } from 'class-validator';
import { Progress, Tool, ToolArg } from 'nest-mcp-server';
import { ADAPTERS } from './support/adapters.js';
import { bootError, sleep, startApp } from './support/app.js';
import { connect, ERAS } from './support/clients.js';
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
      '{"id":1,"note":"n!","isDto":true}',
    );
    expect((await client.call('bulk', { shop: 'a', changes: [{ note: '' }] })).text).toContain(
      'changes[0].note: note must be longer',
    );
    expect((await client.call('one', { shop: 'a', id: '' })).text).toContain(
      'id: must NOT have fewer than 1',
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

  it('stop the boot where they cannot be mapped', async () => {
    class IdDto {
      @IsString() id: string;
    }
    @Controller()
    class Broken {
      @Tool() @Get('a') response(@Res() _response) {}
      @Tool() @Post('b') upload(@UploadedFile() _file) {}
      @Tool() @Post('c/:id') collision(@Param('id') _id: string, @Body() _body: IdDto) {}
      @Tool() @Get('d') @Redirect('/') redirect() {}
      @Tool() @Get('e') untyped(@Query() _query) {}
    }
    @Controller({ host: 'admin.example.com' })
    class Hosted {
      @Tool() @Get('f') hosted() {}
    }
    expect((await bootError({ controllers: [Broken, Hosted] })).split('\n').slice(1)).toEqual(
      [
        'response: parameter 1: an MCP call has no response',
        'upload: parameter 1: an MCP call has no file',
        '"id" is in both the params and the body',
        '@Redirect()',
        'untyped: parameter 1: the type',
        'limited to a host',
      ].map((text) => expect.stringContaining(text)),
    );
  });
});

describe('a route behind middleware', () => {
  const requireAdmin = (_request, _response, next) => next();
  function appWith(bind, { skipMiddleware = false, configure = undefined } = {}) {
    @Controller('admin')
    class AdminController {
      @Tool({ skipMiddleware }) @Delete('users/:id') remove(@Param('id') _id: string) {}
    }
    @Module({ controllers: [AdminController] })
    class AdminModule {
      configure(consumer) {
        bind(consumer.apply(requireAdmin), AdminController);
      }
    }
    return { imports: [AdminModule], configure };
  }
  const only = (path, method) => (applied) => applied.forRoutes({ path, method });

  it.each([
    (applied, controller) => applied.forRoutes(controller),
    (applied) => applied.forRoutes('admin'),
    (applied) => applied.forRoutes('/admin/*rest'),
    (applied) => applied.forRoutes('admin/users/root'),
    (applied) => applied.exclude('mcp').forRoutes('{*all}'),
    (applied) => applied.exclude('admin/users/guest').forRoutes('admin'),
    only('admin/users/:userId', RequestMethod.DELETE),
    only('{*all}', RequestMethod.DELETE),
  ])('stops the boot: %s', async (bind) => {
    expect(await bootError(appWith(bind))).toMatch(
      /AdminController.remove: .*\(requireAdmin\).*skipMiddleware/,
    );
    await startApp(appWith(bind, { skipMiddleware: true }));
  });

  it.each([
    (applied) => applied.forRoutes('{*all}'),
    (applied) => applied.forRoutes('admin', 'mcp'),
    (applied) => applied.forRoutes('administrators'),
    (applied) => applied.exclude('admin/users/:id').forRoutes('admin'),
    only('admin/users/:id', RequestMethod.GET),
  ])('boots: %s', async (bind) => {
    expect((await startApp(appWith(bind))).logged('log')).toContain('1 tool');
  });

  it.each(ADAPTERS)('stops the boot for what main.ts mounts on %s', async (_name, adapter) => {
    const mounting = (path) => ({
      adapter,
      ...appWith(() => {}, { configure: (app) => app.setGlobalPrefix('api').use(path, requireAdmin) }),
    });
    expect(await bootError(mounting('/api/admin'))).toContain('skipMiddleware');
    await startApp(mounting('/api'));
    await startApp(mounting('/api/other'));
  });
});
