import { describe, expect, it } from '@jest/globals';
import {
  Controller,
  Get,
  SetMetadata,
  UnauthorizedException,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { Complete, McpExecutionContext, Prompt, PromptArg, Tool } from 'nest-mcp-server';
import { ADAPTERS } from './support/adapters.js';
import { startApp } from './support/app.js';
import { ERAS } from './support/clients.js';
import { onWire, resume, session, stateless } from './support/wire.js';

const requestOf = (context) => context.switchToHttp().getRequest();
const metadata = (context, key) =>
  new Reflector().getAllAndOverride(key, [context.getHandler(), context.getClass()]);
const Public = () => SetMetadata('public', true);
const ANN = { headers: { 'x-user': 'ann' } };

@Controller()
class Shop {
  @Tool() provider() {
    return 'ok';
  }
  @Tool() @Get('route') route() {
    return 'ok';
  }
  @Tool() @Public() publicProvider() {
    return 'ok';
  }
  @Tool() @Public() @Get('public') publicRoute() {
    return 'ok';
  }
  @Tool() @SetMetadata('role', 'admin') adminProvider() {
    return 'ok';
  }
  @Tool() @SetMetadata('role', 'admin') @Get('admin') adminRoute() {
    return 'ok';
  }
  @Prompt() greet(@PromptArg('name') name: string) {
    return name;
  }
  @Complete({ prompt: 'greet', argument: 'name' }) names() {
    return ['Ann'];
  }
}

function signIn(context) {
  const request = requestOf(context);
  if (!request.headers['x-user']) throw new UnauthorizedException({ code: 'NO_USER' });
  return !!(request.user = { id: request.headers['x-user'] });
}

describe.each(ADAPTERS)('on %s', (_name, adapter) => {
  async function start({
    mcp,
    guard = (context) => metadata(context, 'public') || signIn(context),
  }: any = {}) {
    const seen: string[] = [];
    const note = (what, context) => seen.push(`${what} ${context.getHandler().name}`);
    const roles = (context) => {
      context.switchToHttp().getResponse().header('X-Checked', context.getHandler().name);
      return !metadata(context, 'role');
    };
    const app = await startApp({
      controllers: [Shop],
      adapter,
      mcp,
      configure: (started) =>
        started
          .useGlobalGuards(
            { canActivate: (context) => (note('guard', context), guard(context)) },
            { canActivate: roles },
          )
          .useGlobalInterceptors({ intercept: (context, next) => (note('audit', context), next.handle()) }),
    });
    return { ...app, seen };
  }

  describe.each(['Provider', 'Route'])('a %s tool', (kind) => {
    const plain = kind.toLowerCase();

    it.each(ERAS)(
      'runs each global enhancer once in the %s era, with its method as the handler',
      async (era) => {
        const { url, seen } = await start({
          mcp: { filter: (_definition, { request }) => request.user.id === 'ann' },
        });
        const client = await onWire(era, url, ANN);
        seen.length = 0;
        expect((await client.call(plain)).text).toBe('ok');
        expect(seen.splice(0)).toEqual([`guard ${plain}`, `audit ${plain}`]);
        await client.request('tools/list');
        expect(seen).toEqual(['guard handle', 'audit handle']);
      },
    );

    it("is refused with the app's own 401, even if it is @Public()", async () => {
      const { url, seen } = await start();
      for (const name of [plain, `public${kind}`, 'missing'])
        expect(await stateless(url).call(name)).toMatchObject({ status: 401, raw: '{"code":"NO_USER"}' });
      expect(seen).toEqual([`guard ${plain}`, `guard public${kind}`, 'guard handle', 'guard handle']);
      expect((await stateless(url, ANN).call(`public${kind}`)).text).toBe('ok');
      expect((await stateless(url, ANN).call(`admin${kind}`)).text).toBe('Forbidden resource');
    });

    it('is not opened by a guard that puts a guest on the request of a public method', async () => {
      const guard = (context) =>
        metadata(context, 'public') ? !!(requestOf(context).user = { role: 'guest' }) : signIn(context);
      expect((await stateless((await start({ guard })).url).call(`public${kind}`)).status).toBe(401);
    });

    it('is not open where a guard protects the endpoint by its URL or its method', async () => {
      for (const isEndpoint of [({ url }) => url.startsWith('/mcp'), ({ method }) => method === 'POST']) {
        const { url } = await start({
          guard: (context) => !isEndpoint(requestOf(context)) || signIn(context),
        });
        expect([
          (await stateless(url).call(plain)).status,
          (await stateless(url, ANN).call(plain)).text,
        ]).toEqual([401, 'ok']);
      }
    });

    it("gives a stranger the endpoint's own refusal, which does not tell that the tool exists", async () => {
      const { url } = await start({ guard: () => false });
      const [known, missing] = [await stateless(url).call(plain), await stateless(url).call('missing')];
      expect([known.status, known.raw]).toEqual([403, missing.raw]);
    });

    it.each(ERAS)('looks missing when hidden in the %s era, whatever its guards say', async (era) => {
      const { url } = await start({
        mcp: { filter: (_definition, { request }) => request.user.id === 'root' },
      });
      const client = await onWire(era, url, ANN);
      const look = async (name, user) => {
        const { status, raw, headers } = await client.call(
          name,
          { stray: 1 },
          {},
          { id: 1, headers: { 'x-user': user } },
        );
        return [status, raw.replace(name, ''), headers.get('x-checked')];
      };
      for (const user of ['ann', 'bob', undefined])
        for (const name of [plain, `public${kind}`, `admin${kind}`])
          expect(await look(name, user)).toEqual(await look('missing', user));
    });

    it("does not run in another user's session", async () => {
      const { url, seen } = await start();
      const { sessionId } = await session(url, ANN);
      for (const name of [plain, `public${kind}`, `admin${kind}`])
        expect((await resume(url, sessionId, { 'x-user': 'bob' }).call(name)).status).toBe(404);
      expect(seen.filter((entry) => entry.startsWith('audit') && entry !== 'audit handle')).toEqual([]);
    });

    it('stays in its session where the guard identifies callers only for some handlers', async () => {
      const { url } = await start({ guard: (context) => !metadata(context, 'public') || signIn(context) });
      expect((await (await session(url, ANN)).call(`public${kind}`)).text).toBe('ok');
    });

    it('passes the guards and interceptors of endpointDecorators first, and stays closed behind an open endpoint', async () => {
      const own: string[] = [];
      const endpointDecorators = [
        Public(),
        UseGuards({ canActivate: (context) => !requestOf(context).headers['x-banned'] }),
        UseInterceptors({ intercept: (_context, next) => (own.push('intercepted'), next.handle()) }),
      ];
      const { url, seen } = await start({ mcp: { endpointDecorators } });
      expect((await stateless(url).call(`public${kind}`)).text).toBe('ok');
      expect([seen, own]).toEqual([
        ['guard handle', `guard public${kind}`, `audit public${kind}`],
        ['intercepted'],
      ]);
      expect((await stateless(url).call(plain)).status).toBe(401);
      expect((await stateless(url, { headers: { 'x-banned': '1' } }).call(`public${kind}`)).status).toBe(403);
    });

    it('is what McpExecutionContext.from gives, and no other request is', async () => {
      const calls: unknown[] = [];
      const { url, origin } = await start({
        guard: (context) => !!calls.push(McpExecutionContext.from(context)?.getName()),
      });
      await stateless(url).call(plain);
      await stateless(url).request('tools/list');
      await fetch(`${origin}/route`);
      expect(calls).toEqual([plain, undefined, undefined]);
    });
  });

  it('a completion passes the global guards once', async () => {
    const { url, seen } = await start();
    await stateless(url, ANN).request('completion/complete', {
      ref: { type: 'ref/prompt', name: 'greet' },
      argument: { name: 'name', value: '' },
    });
    expect(seen).toEqual(['guard greet', 'audit names']);
  });
});
