import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { Controller, Get, Injectable, Param, SetMetadata, UseGuards, UseInterceptors } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { Exclude } from 'class-transformer';
import { McpRegistry, Prompt, Tool } from 'nest-mcp-server';
import { AppOnly, isViewRead, McpAppsModule, McpView } from 'nest-mcp-server/apps';
import { McpTestClient } from 'nest-mcp-server/testing';
import { map } from 'rxjs';
import { afterThisTest, bootError, startApp } from './support/app.js';
import { CLIENTS, connect, ERAS } from './support/clients.js';
import { onWire } from './support/wire.js';

const APPS = { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } };
const html = '<!doctype html><p>Cars</p>';
const { $defs } = JSON.parse(
  readFileSync('node_modules/@modelcontextprotocol/ext-apps/dist/src/generated/schema.json', 'utf8'),
);
const ajv = new Ajv2020({ strict: false });
const faultsOf = (name, value) => (ajv.validate($defs[name], value) ? [] : ajv.errors);

class Driver {
  name = 'Ann';
  @Exclude() password = 'secret';
}

@Injectable()
class RoleGuard {
  canActivate(context) {
    return (
      new Reflector().get('role', context.getHandler()) ===
      context.switchToHttp().getRequest().headers['x-role']
    );
  }
}

class Cars {
  @Tool()
  @McpView({
    html,
    csp: { resourceDomains: ['https://*.example.com'] },
    permissions: ['camera'],
    prefersBorder: true,
    domain: 'https://api.example.com/mcp',
  })
  show() {
    return new Driver();
  }

  @Tool() @AppOnly() more() {
    return [1, 2];
  }
}

@Controller('admin')
@UseGuards(RoleGuard)
@UseInterceptors({ intercept: (_context, next) => next.handle().pipe(map(({ id }) => ({ car: id }))) })
class Admin {
  @Tool() @McpView({ html }) @SetMetadata('role', 'admin') @Get(':id') car(@Param('id') id: string) {
    return { id };
  }
}

const start = (options = {}) =>
  startApp({ imports: [McpAppsModule], providers: [Cars], controllers: [Admin], ...options });
const toolsOf = async (client) =>
  Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));

function withView(options, tool = {}) {
  class One {
    @Tool(tool) @McpView(options) one() {}
  }
  return { imports: [McpAppsModule], providers: [One] };
}

describe.each(CLIENTS)('the %s client', (kind) => {
  it('finds each field where the official schema has it', async () => {
    const client = await connect(kind, (await start()).url, { extensions: APPS });
    expect(client.getServerCapabilities().extensions).toMatchObject(APPS);
    const { show, more } = await toolsOf(client);
    const uri = show._meta.ui.resourceUri;
    const [view] = (await client.readResource({ uri })).contents;
    const ui = {
      csp: { resourceDomains: ['https://*.example.com'] },
      permissions: { camera: {} },
      prefersBorder: true,
      domain: 'https://api.example.com',
    };
    expect(view).toEqual({ uri, mimeType: 'text/html;profile=mcp-app', text: html, _meta: { ui } });
    expect([
      faultsOf('McpUiToolMeta', show._meta.ui),
      faultsOf('McpUiToolMeta', more._meta.ui),
      faultsOf('McpUiResourceMeta', view._meta.ui),
    ]).toEqual([[], [], []]);
    expect(more._meta.ui).toEqual({ visibility: ['app'] });
    expect((await client.listResources()).resources.map((each) => each.uri)).toContain(uri);
    expect((await client.listResourceTemplates()).resourceTemplates).toEqual([]);
  });

  it('gets results as structured content and as text, from providers and routes', async () => {
    const client = await connect(kind, (await start()).url, { headers: { 'x-role': 'admin' } });
    expect(await client.call('show')).toMatchObject({
      content: [{ text: '{"name":"Ann"}' }],
      structuredContent: { name: 'Ann' },
    });
    const results = [
      await client.call('show'),
      await client.call('more'),
      await client.call('car', { id: '7' }),
    ];
    expect(results.map((result) => result.structuredContent)).toEqual([
      { name: 'Ann' },
      { result: [1, 2] },
      { car: '7' },
    ]);
  });

  it('is shown no app-only tool and no view unless it declares Apps', async () => {
    const client = await connect(kind, (await start()).url);
    expect([Object.keys(await toolsOf(client)), (await client.listResources()).resources]).toEqual([
      ['car', 'show'],
      [],
    ]);
  });
});

describe.each(ERAS)('a view, for a %s client,', (era) => {
  const read = async (url, name, headers = {}) => {
    const { result, error, status } = await (
      await onWire(era, url, { headers })
    ).request('resources/read', { uri: `ui://views/${name}/old.html` });
    return result?.contents[0] ?? `${status} ${error.message}`;
  };

  it("resolves under an earlier deploy's URI, behind its tool's guards", async () => {
    const { url } = await start();
    expect(await read(url, 'car', { 'x-role': 'admin' })).toMatchObject({
      uri: 'ui://views/car/old.html',
      text: html,
    });
    expect(await read(url, 'car')).toContain('Forbidden');
  });

  it('is hidden with its tool, needs its scopes, and goes with it', async () => {
    const { url, app } = await start({
      mcp: { filter: ({ kind, name }) => kind !== 'tool' || name !== 'car' },
    });
    const missing = await read(url, 'none');
    expect(await read(url, 'car', { 'x-role': 'admin' })).toBe(missing.replace('none', 'car'));
    app.get(McpRegistry).removeTool('show');
    expect(await read(url, 'show')).toBe(missing.replace('none', 'show'));
    expect(
      await read(
        (await startApp({ ...withView({ html }, { scopes: ['a'] }), mcp: { scopesOf: () => [] } })).url,
        'one',
      ),
    ).toMatch(/^403/);
  });

  it('lets a guard that checks an argument tell it from a call', async () => {
    class Owned {
      @Tool() @McpView({ html }) @UseGuards({ canActivate: (context) => isViewRead(context) }) one() {}
    }
    const { url } = await start({ providers: [Owned] });
    expect([(await read(url, 'one')).text, (await (await onWire(era, url)).call('one')).text]).toEqual([
      html,
      'Forbidden resource',
    ]);
  });

  it('has the domain that Claude derives', async () => {
    expect((await read((await start()).url, 'show', { 'user-agent': 'Claude-User' }))._meta.ui.domain).toBe(
      '2d60569de0f1f385c856ca3f894e7d6e.claudemcpcontent.com',
    );
  });
});

it('gives the test kit a view, whose URI changes with the document', async () => {
  const readView = async (options) =>
    (await McpTestClient.connect((await startApp(withView(options))).app, { apps: true })).readView('one');
  const [first, same, edited] = [
    await readView({ html }),
    await readView({ html }),
    await readView({ html: `${html}!` }),
  ];
  expect([first.html, first.uri === same.uri, first.uri === edited.uri]).toEqual([html, true, false]);
});

describe('the boot', () => {
  it.each([
    [{ file: 'no/such.html' }, 'build the view first'],
    [{ file: 'package.json' }, 'not an HTML document'],
    [{}, 'either html or file'],
    [{ html, csp: { resourceDomains: ['cdn.example.com'] } }, 'is no origin'],
    [{ html, csp: { connectDomains: ['https://a.example; script-src *'] } }, 'is no origin'],
    [{ html, csp: { connectDomains: ['https://a.example/api'] } }, 'is no origin'],
    [{ html, csp: { resource_domains: [] } }, 'none of its csp'],
    [{ html, permissions: ['usb'] }, 'none of its permissions'],
    [{ html: `${html}<script src="/assets/main.js"></script>` }, 'into one file'],
  ])('stops for %j', async (options, fix) => {
    expect(await bootError(withView(options))).toContain(fix);
  });

  it('stops for a view in the wrong place', async () => {
    class Prompts {
      @Prompt() @McpView({ html }) plan() {}
    }
    expect(await bootError({ providers: [Cars] })).toContain('@McpView needs McpAppsModule');
    expect(await bootError({ imports: [McpAppsModule], providers: [Prompts] })).toContain('are for tools');
    expect(await bootError(withView({ html }, { meta: { ui: { csp: {} } } }))).toContain(
      'give it to @McpView',
    );
    expect(await bootError(withView({ html }, { outputSchema: { type: 'array' } }))).toContain(
      'must describe one',
    );
  });

  it('stops for devUrl in production', async () => {
    process.env.NODE_ENV = 'production';
    afterThisTest(() => (process.env.NODE_ENV = 'test'));
    expect(await bootError(withView({ html, devUrl: 'http://127.0.0.1:1' }))).toContain(
      'devUrl is for development',
    );
  });

  it('names each origin that the CSP lacks, and no other', async () => {
    const page = `${html}<a href="https://link.example">a</a><img src="https://img.cdn.example/a.png"><img src="data:,"><iframe src="https://frame.example"></iframe>
      <style>p { background: url("//style.example/a.png") }</style><script type="module">import a from 'https://code.example/a.js'; fetch('https://img.cdn.example/data')</script>`;
    const { logged } = await startApp(
      withView({ html: page, csp: { resourceDomains: ['https://*.cdn.example'] } }),
    );
    expect(
      [...logged('warn').matchAll(/from https:..(\S+), .* csp.(\w+)/g)].map(
        ([, host, list]) => `${host} ${list}`,
      ),
    ).toEqual([
      'frame.example frameDomains',
      'style.example resourceDomains',
      'code.example resourceDomains',
      'img.cdn.example connectDomains',
    ]);
  });
});
