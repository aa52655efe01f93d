import { once } from 'node:events';
import { createServer } from 'node:http';
import { build } from 'vite';
import { afterThisTest } from './app.js';

export const APPS = { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } };

/** The policy that the specification has a host make of a view's `csp`. */
function policyOf({
  connectDomains = [],
  resourceDomains = [],
  frameDomains = ["'none'"],
  baseUriDomains = ["'self'"],
}: any = {}) {
  const from = resourceDomains.join(' ');
  return `default-src 'none'; script-src 'unsafe-inline' ${from}; style-src 'unsafe-inline' ${from}; img-src data: ${from}; connect-src ${connectDomains.join(' ')}; frame-src ${frameDomains.join(' ')}; base-uri ${baseUriDomains.join(' ')}`;
}

let bridge;

/** Shows a tool's view in a page, as a host does: in a sandboxed frame, behind the official bridge. */
export async function showView(page, client, name, args) {
  const lib = {
    entry: 'node_modules/@modelcontextprotocol/ext-apps/dist/src/app-bridge.js',
    name: 'Apps',
    formats: ['iife'],
  };
  bridge ??= (await build({ configFile: false, logLevel: 'silent', build: { write: false, lib } }))[0]
    .output[0].code;
  const { _meta } = (await client.listTools()).tools.find((tool) => tool.name === name);
  const [view] = (await client.readResource({ uri: _meta.ui.resourceUri })).contents;
  const problems: string[] = [];
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on('pageerror', (error) => problems.push(error.message));
  const server = createServer(({ url }, response) => {
    response.setHeader('content-type', 'text/html');
    if (url === '/view')
      response.setHeader('content-security-policy', policyOf(view._meta.ui.csp)).end(view.text);
    else
      response.end(
        '<iframe sandbox="allow-scripts" style="position:fixed;inset:0;width:100%;height:100%;border:0"></iframe>',
      );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterThisTest(() => server.close().closeAllConnections());
  await page.exposeFunction('callTool', (params) => client.call(params.name, params.arguments));
  await page.goto(`http://127.0.0.1:${(server.address() as any).port}`);
  await page.addScriptTag({ content: bridge });
  await page.evaluate(`(async () => {
    const frame = document.querySelector('iframe');
    const dark = matchMedia('(prefers-color-scheme: dark)');
    const host = new Apps.AppBridge(null, { name: 'host', version: '1' }, { serverTools: {} });
    dark.onchange = () => host.setHostContext({ theme: dark.matches ? 'dark' : 'light' });
    host.oncalltool = (params) => callTool(params);
    const call = ${JSON.stringify({ name, arguments: args })};
    host.oninitialized = async () => (await host.sendToolInput({ arguments: call.arguments }), host.sendToolResult(await callTool(call)));
    await host.connect(new Apps.PostMessageTransport(frame.contentWindow, frame.contentWindow));
    frame.src = '/view';
  })()`);
  return { frame: page.frameLocator('iframe'), problems };
}
