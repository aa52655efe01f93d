import { describe, expect, it } from '@jest/globals';
import { Body, Controller, Delete, Get, Module, Param, Post, Put, Query, Sse } from '@nestjs/common';
import { ApiExcludeEndpoint, ApiOperation, ApiTags } from '@nestjs/swagger';
import { Exclude } from 'class-transformer';
import { IsBoolean, IsInt, IsOptional, IsString } from 'class-validator';
import * as fc from 'fast-check';
import { Elicitation, Tool, ToolArg, ToolArgs, Tools } from 'nest-mcp-server';
import { McpTestClient } from 'nest-mcp-server/testing';
import { z } from 'zod';
import { TaskTools } from './apps/workload/task-tools.js';
import { ADAPTERS } from './support/adapters.js';
import { bootError } from './support/app.js';
import { accept } from './support/clients.js';
import { serve } from './support/serve.js';
import { taskClient } from './support/task-client.js';
import { resume, session, stateless } from './support/wire.js';

class ListDto {
  @IsOptional() @IsString() name?: string;
  @IsOptional() @IsBoolean() adminView?: boolean;
  @IsString() format: string;
}

class Patient {
  name = 'Ann';
  @Exclude() pin = 'SECRET';
}

@Tools({ exclude: ['purge'] })
@ApiTags('Clinic')
@Controller('patients')
class PatientRecordsController {
  @Tool({ omit: ['adminView'], fixed: { format: 'markdown' }, result: (page) => page.items })
  @ApiOperation({ summary: 'List patients', description: 'The newest first.' })
  @Get()
  list(@Query() query: ListDto) {
    return { items: [query, new Patient()], total: 2 };
  }

  @Put(':id') replace(@Param('id') id: string) {
    return { id };
  }
  @Delete(':id') @ApiTags('admin') remove() {}
  @Post('purge') purge() {}
  @Sse('events') events() {}
  @ApiExcludeEndpoint() @Post('hook') hook() {}
}

@Controller('admin')
class AdminController {
  @Get('keys') keys() {}
}

@Controller(['notes', 'admin/notes'])
class NotesController {
  @Get() list() {}
}

@Controller('rooms')
class RoomsController {
  @Get() list() {
    return ['A'];
  }
  @Post() add() {}
}

const names = async (client) => (await client.request('tools/list')).result.tools.map(({ name }) => name);

describe('@Tools()', () => {
  it('exposes the routes with what the app says of them, and says which it left out', async () => {
    const { tools, logged, json } = await serve([], {
      controllers: [PatientRecordsController, RoomsController],
    });
    const found = await tools();
    expect(Object.entries(found).map(([name, { annotations }]: any) => [name, annotations])).toEqual([
      ['patient_records_list', { readOnlyHint: true }],
      ['patient_records_remove', { destructiveHint: true }],
      ['patient_records_replace', { idempotentHint: true }],
    ]);
    expect(found.patient_records_list.description).toBe('List patients\n\nThe newest first.');
    expect(await json('patient_records_replace', { id: '7' })).toEqual({ id: '7' });
    expect(logged('warn')).toMatch(
      /GET \/patients\/events +a route with @Sse.*\n +POST \/patients\/hook +it is excluded from Swagger/,
    );
    expect(logged('warn')).toContain('these have none: patient_records_remove, patient_records_replace.');
  });

  it('stops the boot at a name that is no route, and on a provider', async () => {
    @Tools({ exclude: ['prge'] })
    @Controller()
    class Typo {
      @Post() purge() {}
    }
    @Tools()
    class Provider {}
    expect(await bootError({ controllers: [Typo] })).toContain('@Tools names "prge"');
    expect(await bootError({ providers: [Provider] })).toContain('@Tools() is for controllers');
  });
});

describe('the routes option', () => {
  it.each(ADAPTERS)('chooses by method and path, whatever the prefix, on %s', async (_name, adapter) => {
    const routes = ({ method, path }) => method === 'GET' && !path.startsWith('/admin') && { title: path };
    const configure = (app) => app.setGlobalPrefix('api');
    const { app, origin } = await serve([], {
      mcp: { routes },
      adapter,
      configure,
      controllers: [AdminController, NotesController, RoomsController],
    });
    const client = stateless(`${origin}/api/mcp`);
    expect((await client.request('tools/list')).result.tools).toMatchObject([
      { name: 'rooms_list', title: '/rooms' },
    ]);
    expect([
      (await client.call('rooms_list')).text,
      (await (await McpTestClient.connect(app)).callTool('rooms_list')).text,
    ]).toEqual(['["A"]', '["A"]']);
  });

  it("exposes neither the endpoint nor what a controller's @Tools excludes, and refuses a promise", async () => {
    const controllers = [PatientRecordsController, AdminController];
    expect((await names(await serve([], { mcp: { routes: () => true }, controllers }))).join()).not.toMatch(
      /purge|mcp/,
    );
    expect(await bootError({ mcp: { routes: async () => false }, controllers })).toContain('and no promise');
  });

  it('tells apart controllers of one name', async () => {
    const usersAt = (path) => {
      @Controller(path)
      class UsersController {
        @Get() list() {}
      }
      return UsersController;
    };
    @Module({ controllers: [usersAt('staff')] })
    class StaffModule {}
    @Module({ controllers: [usersAt('v1'), usersAt('v2')] })
    class ShopModule {}
    expect(
      await names(await serve([], { mcp: { routes: () => true }, imports: [StaffModule, ShopModule] })),
    ).toEqual(['staff_users_list', 'users_list_GET_v1', 'users_list_GET_v2']);
  });
});

describe('reshaping', () => {
  it('hides and fixes arguments, and reshapes the result for MCP only', async () => {
    const { tools, json, call, origin } = await serve([], { controllers: [PatientRecordsController] });
    expect((await tools()).patient_records_list.inputSchema).toEqual({
      type: 'object',
      properties: { name: { type: 'string' } },
      additionalProperties: false,
    });
    expect(await json('patient_records_list', { name: 'A' })).toEqual([
      { name: 'A', format: 'markdown' },
      { name: 'Ann' },
    ]);
    for (const args of [{ adminView: true }, { format: 'html' }])
      expect((await call('patient_records_list', args)).text).toMatch(
        /is not known; the valid keys are name$/,
      );
    expect(await (await fetch(`${origin}/patients`)).json()).toHaveProperty('total');
  });

  it.each(['reject', 'strip'])(
    'lets no spelling set them where a route takes anything: %s',
    async (unknownArguments) => {
      const seen: any[] = [];
      @Controller()
      class Open {
        @Tool({ omit: ['adminView'] }) @Post() post(@Query() query: object, @Body() body: object) {
          seen.push({ ...query, ...body });
        }
      }
      const { call } = await serve([], {
        mcp: { unknownArguments },
        controllers: [Open],
        configure: (app) => app.set('query parser', 'extended'),
      });
      for (const key of [
        'adminView',
        'adminview',
        'admin_view',
        'adminView[]',
        '[adminView]',
        'adminView.x',
        '__proto__',
      ])
        for (const args of [{ [key]: 1 }, { query: { [key]: 1 } }, { query: JSON.stringify({ [key]: 1 }) }])
          await call('post', args);
      await call('post', { a: 1, query: { b: 2 } });
      expect(seen.filter((given) => Object.keys(given).length > 0)).toEqual([{ a: 1, b: '2' }]);
    },
  );

  it('publishes and enforces what args says', async () => {
    class Dto {
      @IsInt() limit: number;
      @IsString() sort: string;
      @IsOptional() @IsString() code: string;
    }
    class Provider {
      @Tool({
        args: {
          limit: { maximum: 50, default: 10, description: 'How many' },
          sort: { enum: ['name', 'age'] },
          code: { schema: z.string().length(2) },
        },
        result: (value) => ({ ...value }),
      })
      find(@ToolArgs() dto: Dto) {
        return Object.assign(new Patient(), dto);
      }
    }
    const { tools, json, call } = await serve(Provider);
    expect((await tools()).find.inputSchema).toMatchObject({
      properties: {
        limit: { type: 'integer', maximum: 50, default: 10, description: 'How many' },
        sort: { enum: ['name', 'age'] },
        code: { maxLength: 2 },
      },
      required: ['sort'],
    });
    expect(await json('find', { sort: 'age' })).toEqual({ name: 'Ann', sort: 'age', limit: 10 });
    expect((await call('find', { sort: 'age', limit: '51', code: 'abc' })).text).toMatch(
      /limit: must be <= 50\n- code: /,
    );
    expect((await call('find', { sort: 'pin' })).text).toContain('sort: must be one of');
  });

  it.each([
    [{ omit: ['cuont'] }, '"cuont" is not an argument'],
    [{ omit: ['count'] }, 'give its value in fixed'],
    [{ fixed: { count: 'many' } }, 'fixed: count: expected number'],
    [{ args: { count: { type: String } } }, 'the method takes number here'],
  ])('stops the boot at %j', async (options, message) => {
    class Provider {
      @Tool(options) find(@ToolArg('count') _count: number) {}
    }
    expect(await bootError({ providers: [Provider] })).toContain(message);
  });

  describe('maxResultLength', () => {
    let value;
    class Provider {
      @Tool({ maxResultLength: 200 })
      @Tool({
        name: 'typed',
        maxResultLength: 200,
        outputSchema: z.object({ total: z.int(), items: z.array(z.object({ id: z.int() })) }),
      })
      get() {
        return value;
      }
    }

    it('keeps whole items and the small fields, and says what it cut', async () => {
      const { call } = await serve(Provider);
      value = { items: Array.from({ length: 100 }, (_, id) => ({ id })), total: 100 };
      const { content, structuredContent } = (await call('typed')).result;
      expect([JSON.parse(content[0].text), structuredContent]).toEqual(
        Array(2).fill({ items: value.items.slice(0, 18), total: 100 }),
      );
      expect(content[1].text).toContain('items has 18 of 100 items');
      value = `{"id":12345678901234567891,"body":"${'🚗'.repeat(500)}"}`;
      expect((await call('get')).result.content[0].text).toMatch(
        /^\{"id":12345678901234567891,"body":"(🚗)+…"\}$/u,
      );
    });

    it('gives valid JSON within the limit for any value', async () => {
      const { call } = await serve(Provider);
      const property = fc.asyncProperty(
        fc.array(fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }), { size: 'medium' }),
        async (items) => {
          value = { items };
          const [{ text }, note] = (await call('get')).result.content;
          expect([text.length <= 200, typeof JSON.parse(text), !!note]).toEqual([
            true,
            'object',
            JSON.stringify(value).length > 200,
          ]);
        },
      );
      await fc.assert(property, { seed: 19, numRuns: 200 });
    });
  });
});

it("narrows the tools by the endpoint's URL, and never widens them", async () => {
  class Provider {
    @Tool({ tags: ['billing'] }) bill() {}
  }
  const { url } = await serve(Provider, {
    mcp: { filter: ({ name }) => !name.endsWith('replace') },
    controllers: [PatientRecordsController],
  });
  const at = (query) => stateless(`${url}?${query}`);
  expect(await names(at('toolsets=billing,%20ADMIN'))).toEqual(['bill', 'patient_records_remove']);
  expect(await names(at('toolsets=clinic'))).toEqual(['patient_records_list', 'patient_records_remove']);
  expect(await names(await session(`${url}?toolsets=clinic&readOnly=1`))).toEqual(['patient_records_list']);
  expect((await at('readonly=true').call('patient_records_remove', { id: '1' })).error.message).toContain(
    'Unknown tool',
  );
  expect((await at('readonly=maybe').request('tools/list')).status).toBe(400);
});

it.each(ADAPTERS)('keeps the tenants of a path with a variable apart on %s', async (_name, adapter) => {
  @Controller('t/:tenant/rooms')
  class Rooms {
    @Tool() @Get() rooms(@Param('tenant') tenant: string) {
      return tenant;
    }
    @Tool() async ask(elicitation: Elicitation) {
      return (await elicitation.form({ key: 'go', message: 'Go?' })).action;
    }
  }
  const guard = { canActivate: (context) => context.switchToHttp().getRequest().params.tenant !== 'closed' };
  const { origin } = await serve(TaskTools, {
    mcp: { path: 't/:tenant/mcp' },
    adapter,
    controllers: [Rooms],
    configure: (app) => app.useGlobalGuards(guard),
  });
  const urlOf = (tenant) => `${origin}/t/${tenant}/mcp`;
  const [acme, globex] = [taskClient(urlOf('acme')), taskClient(urlOf('globex'))];
  expect([
    (await acme.call('rooms')).text,
    (await acme.call('rooms', { tenant: 'globex' })).result.isError,
  ]).toEqual(['acme', true]);
  expect((await stateless(urlOf('closed')).call('rooms')).status).toBe(403);

  const { sessionId } = await session(urlOf('acme'));
  const round = {
    requestState: (await acme.call('ask')).result.requestState,
    inputResponses: { go: accept() },
  };
  const taskId = await acme.begin('largeTask', { length: 1 });
  const finds = async (tenant, client) =>
    [
      (await resume(urlOf(tenant), sessionId).request('ping')).result,
      (await client.call('ask', undefined, round)).result,
      await client.get(taskId),
    ].map(Boolean);
  expect([await finds('globex', globex), await finds('acme', acme)]).toEqual([
    Array(3).fill(false),
    Array(3).fill(true),
  ]);
});
