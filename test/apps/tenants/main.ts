// An app that keeps its tenant in every usual place. CONTEXT chooses the task runner, and ADAPTER the platform.
import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { Inject, Injectable, Module, Scope, UseGuards } from '@nestjs/common';
import { ContextIdFactory, ModuleRef, NestFactory, REQUEST } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Elicitation, McpModule, Tool, ToolArg } from 'nest-mcp-server';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { ClsModule, ClsService } from 'nestjs-cls';

const ROWS = ['acme 1', 'acme 2', 'globex 1'];
const storage = new AsyncLocalStorage<string>();

/** As an ORM does, it takes a missing tenant for no condition. */
const rowsOf = (tenant) => ROWS.filter((row) => !tenant || row.startsWith(tenant)).join();

class User {
  id = 'ann';
  roles = new Set(['admin']);
  since = new Date(0);
  constructor(private readonly organization) {}

  get tenant() {
    return this.roles.has('admin') && this.since.getTime() === 0 ? this.organization : undefined;
  }
}

@Injectable({ scope: Scope.REQUEST })
class Current {
  tenant: string;
}

@Injectable()
class TenantGuard {
  constructor(@Inject(ClsService) private readonly cls: ClsService) {}

  canActivate(context) {
    const request = context.switchToHttp().getRequest();
    const tenant = request.headers['x-tenant'];
    Object.assign(request, { tenant, user: new User(tenant) });
    this.cls.set('tenant', tenant);
    storage.enterWith(tenant);
    return true;
  }
}

@Injectable()
class CurrentGuard {
  constructor(@Inject(Current) private readonly current: Current) {}

  canActivate(context) {
    return !!(this.current.tenant = context.switchToHttp().getRequest().tenant);
  }
}

function reports(...guards) {
  @Injectable()
  @UseGuards(TenantGuard, ...guards)
  class Reports {
    constructor(
      @Inject(REQUEST) private readonly request,
      @Inject(ClsService) private readonly cls: ClsService,
      @Inject(Current) private readonly current: Current,
    ) {}

    @Tool() @Tool({ name: 'task', task: 'required' }) plain(@ToolArg('place') place: string) {
      const read = {
        user: () => this.request.user.tenant,
        request: () => this.request.tenant,
        header: () => this.request.headers['x-tenant'],
        cls: () => this.cls.get('tenant'),
        scoped: () => this.current.tenant,
        storage: () => storage.getStore(),
      };
      return rowsOf(read[place]());
    }

    @Tool({ name: 'continuation' })
    @Tool({ name: 'replay', mrtrMode: 'replay' })
    @Tool({ name: 'askingTask', mrtrMode: 'replay', task: 'required' })
    async asking(@ToolArg('place') place: string, elicitation: Elicitation) {
      await elicitation.form({ key: 'go', message: 'Go?' });
      return this.plain(place);
    }
  }
  return Reports;
}

const everything = {
  capture: ({ user, tenant }) => ({ user, tenant }),
  async restore(saved, request, run) {
    Object.assign(request, saved).headers['x-tenant'] = saved.tenant;
    const contextId = ContextIdFactory.getByRequest(request);
    (await app.get(ModuleRef).resolve(Current, contextId, { strict: false })).tenant = saved.tenant;
    return app.get(ClsService).runWith({ tenant: saved.tenant } as any, () => storage.run(saved.tenant, run));
  },
};
const { ADAPTER, CONTEXT, REDIS_URL, SCOPED_GUARD } = process.env;
const context = CONTEXT === 'user' ? 'user' : everything;
const tasks = CONTEXT
  ? new BullMqTaskRunner({ connection: REDIS_URL!, prefix: randomUUID(), context })
  : undefined;

@Module({
  imports: [
    McpModule.forRoot({ tasks, requestStateSecret: 'a-test-secret-of-more-than-32-characters' }),
    ClsModule.forRoot({ global: true, middleware: { mount: true } }),
  ],
  providers: [SCOPED_GUARD ? reports(CurrentGuard) : reports(), Current],
})
class TenantsModule {}

const adapter = ADAPTER === 'Fastify' ? new FastifyAdapter() : new ExpressAdapter();
const app = await NestFactory.create(TenantsModule, adapter, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
console.log(`${await app.getUrl()}/mcp`);
