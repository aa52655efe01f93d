import type { IncomingMessage, ServerResponse } from 'node:http';
import { ServiceUnavailableException } from '@nestjs/common';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { unverifiedAccountOf } from '../core/access.js';
import { StateSeal } from '../interactions/state-seal.js';
import type { McpAuthInfo, McpAuthOptions } from '../options/auth-options.js';
import type { McpRequest } from '../options/module-options.js';
import { McpUnavailableException } from '../protocol/exceptions.js';
import { maskError } from '../protocol/protocol-errors.js';
import type { McpServer } from '../server/mcp-server.js';
import { platformOf } from '../transports/http/http-endpoint.js';
import type { EndpointMiddleware } from '../transports/http/platforms/platform.js';
import { ConsentFlow } from './consent-flow.js';
import { createProvider } from './create-provider.js';
import type { OAuthSettings } from './oauth-options.js';
import { ACCOUNT, OAuthRecords } from './oauth-records.js';
import { errorPage, sendPage, SignInError } from './pages.js';
import { UpstreamLogin } from './upstream-login.js';

interface Parts {
  readonly records: OAuthRecords;
  readonly flow: ConsentFlow;
  readonly serveProtocol: (request: IncomingMessage, response: ServerResponse) => Promise<void>;
}

const DISCOVERY = ['oauth-authorization-server', 'openid-configuration'].map(
  (name) => `/.well-known/${name}`,
);

/** The authorization server of one endpoint: it takes its own paths from the app, and checks its own tokens. */
export class AuthorizationServer {
  private parts: Parts | undefined = undefined;
  private readonly discoveryPaths: ReadonlyMap<string, string>;

  constructor(readonly settings: OAuthSettings) {
    const path = settings.issuer.slice(settings.origin.length);
    this.discoveryPaths = new Map(
      DISCOVERY.flatMap((own) => [
        [own + path, own],
        [path + own, own],
      ]),
    );
  }

  get auth(): McpAuthOptions {
    const { resource, issuer, requiredScopes, credentials, optional, impliedScopes } = this.settings;
    return {
      resource,
      authorizationServers: [issuer],
      verifier: (token) => this.verify(token),
      requiredScopes,
      credentials,
      optional,
      impliedScopes,
    };
  }

  get started(): Parts {
    if (!this.parts) throw new McpUnavailableException('The authorization server has not started yet');
    return this.parts;
  }

  /** The protocol's endpoints come before the app's middleware, whose parsers and CSRF checks are not meant for them. */
  install(adapter: AbstractHttpAdapter): void {
    const intercept: EndpointMiddleware['intercept'] = (request, raw, response) =>
      this.intercept(request, raw, response);
    platformOf(adapter).install(adapter, { path: () => this.settings.base, normalize() {}, intercept });
  }

  async start(server: McpServer, adapter: AbstractHttpAdapter | undefined): Promise<void> {
    const { settings } = this;
    const seal = new StateSeal(settings.secret);
    const records = new OAuthRecords(server.store, seal, async (subject) => {
      for (const principal of server.access.principalsNamed(subject))
        await server.streamsRevoked.broadcast(principal);
    });
    const provider = createProvider(settings, records);
    const upstream = settings.upstream && (await UpstreamLogin.load(settings.upstream, settings, seal));
    const flow = new ConsentFlow(
      settings,
      provider,
      seal,
      upstream,
      server.settings.title ?? new URL(settings.origin).host,
    );
    this.parts = { records, flow, serveProtocol: provider.callback() };
    if (!adapter) return;
    // A route of the adapter's own: behind the app's middleware, which knows the user, and outside its guards.
    const platform = platformOf(adapter);
    adapter.get(`${settings.base}/interaction/:uid`, (request: McpRequest, reply: unknown) => {
      const [raw, response] = platform.unwrap(request, reply);
      platform.takeOver(reply);
      void inBrowser(response, () => flow.show(request, this.asPublic(request, raw), response));
    });
  }

  private intercept(
    request: McpRequest,
    raw: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> | undefined {
    const { base, upstream } = this.settings;
    const path = raw.url!.split('?', 1)[0]!;
    const discovery = this.discoveryPaths.get(path);
    const isInteraction = path.startsWith(`${base}/interaction/`);
    if (!discovery && (!path.startsWith(`${base}/`) || (isInteraction && raw.method !== 'POST')))
      return undefined;
    // On Fastify a preflight comes here twice.
    if (ACCOUNT in raw) return Promise.resolve();
    this.asPublic(request, raw);
    if (discovery) Object.assign(raw, { url: discovery, originalUrl: discovery });
    return inBrowser(response, () => {
      const { flow, serveProtocol } = this.started;
      if (isInteraction) return flow.decide(raw, response);
      return upstream && path === `${base}/callback`
        ? flow.returnFromUpstream(raw, response)
        : serveProtocol(raw, response);
    });
  }

  /** The provider builds its URLs from these, so they say what `resource` says, whatever a proxy or a client has sent. */
  private asPublic(request: McpRequest, raw: IncomingMessage): IncomingMessage {
    const { host, protocol } = new URL(this.settings.origin);
    const account = `${unverifiedAccountOf(request).split(' ')[0]} `;
    Object.assign(raw.headers, { 'x-forwarded-host': host, 'x-forwarded-proto': protocol.slice(0, -1) });
    return Object.assign(raw, { [ACCOUNT]: account });
  }

  private async verify(token: string): Promise<McpAuthInfo | undefined> {
    try {
      const { records } = this.started;
      const {
        grantId,
        accountId,
        clientId,
        scope = '',
        exp = 0,
        aud,
      } = (await records.find('AccessToken', token)) ?? {};
      if (aud !== this.settings.resource || !(await records.find('Grant', grantId!))) return undefined;
      return {
        issuer: this.settings.issuer,
        subject: accountId,
        clientId,
        scopes: scope.split(' '),
        expiresAt: exp * 1000,
        claims: { grantId },
      };
    } catch (error) {
      throw new ServiceUnavailableException('The store is not available', { cause: error });
    }
  }
}

async function inBrowser(response: ServerResponse, serve: () => Promise<void>): Promise<void> {
  try {
    await serve();
  } catch (error) {
    const known =
      error instanceof SignInError
        ? error
        : new SignInError(
            maskError(error, 'a sign-in').message,
            500,
            'Try again in a minute, from the app where you began.',
          );
    if (response.headersSent) response.destroy();
    else sendPage(response, known.status, errorPage(known.message, known.advice));
  }
}
