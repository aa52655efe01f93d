import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Logger } from '@nestjs/common';
import type { McpConnection } from '../../context/mcp-connection.js';
import { McpErrorCode, McpException } from '../../protocol/exceptions.js';
import { Content } from '../../results/content.js';
import type { JsonObject } from '../../utils/json.js';
import { checkReferences, isHtmlDocument } from './view-document.js';
import { type McpViewCsp, type McpViewOptions, problemsOf } from './view-options.js';

export const VIEW_TYPE = 'text/html;profile=mcp-app';
const DEV_TIMEOUT = 10_000;

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

/** One tool's view, checked and ready to be read. */
export class View {
  /** Hosts cache a view by its URI, so that changes with whatever they are sent. */
  readonly uri: string;
  /** Chats keep the URIs of earlier deploys. */
  readonly uriTemplate: string;
  readonly ui: JsonObject;
  private readonly html: string = '';

  constructor(
    toolName: string,
    private readonly options: McpViewOptions,
  ) {
    const { devUrl, csp, permissions, prefersBorder } = options;
    refuse(problemsOf(options));
    if (!devUrl) {
      this.html = documentOf(options);
      const { errors, warnings } = checkReferences(this.html, csp ?? {});
      refuse(errors);
      for (const warning of warnings) new Logger('McpApps').warn(`The view of ${toolName}: ${warning}`);
    }
    this.ui = {
      csp: devUrl ? withDevServer(csp ?? {}, new URL(devUrl)) : csp,
      permissions: permissions && Object.fromEntries([permissions].flat().map((name) => [name, {}])),
      prefersBorder,
    };
    this.uriTemplate = `ui://views/${encodeURIComponent(toolName)}/{hash}.html`;
    this.uri = this.uriWith(
      sha256(JSON.stringify([this.html, this.ui, devUrl, options.domain])).slice(0, 12),
    );
  }

  uriWith(hash: string): string {
    return this.uriTemplate.replace('{hash}', encodeURIComponent(hash));
  }

  async read(uri: string, connection: McpConnection): Promise<Content> {
    const { devUrl, domain } = this.options;
    const text = devUrl ? await fetchDocument(devUrl) : this.html;
    return Content.resource(
      { uri, mimeType: VIEW_TYPE, text },
      { meta: { ui: { ...this.ui, domain: domain && domainFor(domain, connection) } } },
    );
  }
}

function refuse(problems: string[]): void {
  if (problems.length > 0) throw new Error(`@McpView: ${problems.join('; ')}`);
}

function documentOf({ html, file }: McpViewOptions): string {
  let text = html;
  try {
    text ??= readFileSync(file!, 'utf8');
  } catch (error) {
    refuse([
      `its file cannot be read from ${process.cwd()}; build the view first (${(error as Error).message})`,
    ]);
  }
  if (!isHtmlDocument(text!))
    refuse([`${file ?? 'html'} is not an HTML document; it must begin with <!doctype html>`]);
  return text!;
}

function withDevServer(csp: McpViewCsp, { origin }: URL): McpViewCsp {
  return {
    ...csp,
    connectDomains: [...(csp.connectDomains ?? []), origin, origin.replace('http', 'ws')],
    resourceDomains: [...(csp.resourceDomains ?? []), origin],
    baseUriDomains: [...(csp.baseUriDomains ?? []), origin],
  };
}

async function fetchDocument(devUrl: string): Promise<string> {
  const response = await fetch(devUrl, { signal: AbortSignal.timeout(DEV_TIMEOUT) }).catch(() => undefined);
  const html = response?.ok ? await response.text() : '';
  if (!isHtmlDocument(html))
    throw new McpException(
      McpErrorCode.InternalError,
      `${devUrl} gives no HTML document; start the development server`,
    );
  // Before anything that loads, so that each relative URL means the development server.
  return html.replace(
    /<(!doctype html|html)[^>]*>/i,
    (start) => `${start}<base href="${new URL(response!.url).href}">`,
  );
}

/** Claude shows nothing unless the domain is the one that it derives from the connector's URL. */
function domainFor(domain: string, { request, clientInfo }: McpConnection): string {
  if (!/^https?:\/\//.test(domain)) return domain;
  const isClaude = [request.headers['user-agent'], clientInfo?.name].some((name) =>
    /^claude/i.test(String(name)),
  );
  return isClaude
    ? `${sha256(domain.replace(/\/$/, '')).slice(0, 32)}.claudemcpcontent.com`
    : new URL(domain).origin;
}
