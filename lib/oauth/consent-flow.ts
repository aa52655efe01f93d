import type { IncomingMessage, ServerResponse } from 'node:http';
import { errors, type Interaction, type Provider } from 'oidc-provider';
import getRawBody from 'raw-body';
import { idText } from '../core/access.js';
import type { StateSeal } from '../interactions/state-seal.js';
import type { McpRequest } from '../options/module-options.js';
import { statusOf } from '../results/error-results.js';
import { recover } from '../utils/maybe-promise.js';
import type { OAuthSettings } from './oauth-options.js';
import {
  ANSWERED_PAGE,
  consentForm,
  defaultConsentPage,
  escapeHtml,
  redirect,
  sendPage,
  SignInError,
} from './pages.js';
import type { UpstreamLogin } from './upstream-login.js';

const TICKET_LIFETIME = 60_000;
const LARGEST_FORM = 4096;
const LONGEST_NAME = 60;

/** From the provider's request for a user to that user's decision. Each step needs the cookie of the browser that began it. */
export class ConsentFlow {
  constructor(
    private readonly settings: OAuthSettings,
    private readonly provider: Provider,
    private readonly seal: StateSeal,
    private readonly upstream: UpstreamLogin | undefined,
    private readonly serverName: string,
  ) {}

  /** Who has signed in travels with the browser that did so, and never with the stored request, which another may have begun. */
  addressFor(uid: string, subject: string): string {
    const ticket = this.seal.seal(
      { subject, expiresAt: Date.now() + TICKET_LIFETIME },
      `oauth ticket ${uid}`,
    );
    return `${this.settings.origin}${this.pathOf(uid)}?ticket=${ticket}`;
  }

  async show(request: McpRequest, raw: IncomingMessage, response: ServerResponse): Promise<void> {
    const { login, origin, scopes, userName, consentPage = defaultConsentPage } = this.settings;
    const { uid, params } = await this.interactionOf(raw, response);
    const subject = this.subjectInTicket(uid, raw) ?? (await this.subjectOf(request));
    if (subject === undefined) {
      if (this.upstream) return this.upstream.begin(uid, response);
      const url = new URL(login!.url, origin);
      const returnTo = new URLSearchParams({
        returnTo: (url.origin === origin ? '' : origin) + this.pathOf(uid),
      });
      // A router that works on the fragment reads its query there.
      const part = url.hash ? 'hash' : 'search';
      url[part] += `${url[part].includes('?') ? '&' : '?'}${returnTo}`;
      return redirect(response, url.href);
    }
    const client = await this.provider.Client.find(params.client_id as string);
    const target = new URL(params.redirect_uri as string);
    const html = await consentPage({
      clientName: escapeHtml((client?.clientName ?? 'An unnamed app').slice(0, LONGEST_NAME)),
      redirectHost: escapeHtml(
        target.protocol === 'https:'
          ? target.host
          : `${target.protocol === 'http:' ? target.host : target.protocol} (an app on this device)`,
      ),
      serverName: escapeHtml(this.serverName),
      userName: escapeHtml((await userName?.(subject)) || subject),
      scopes: (params.scope as string)
        .split(' ')
        .map((name) => ({ name: escapeHtml(name), description: escapeHtml(scopes.get(name) ?? name) })),
      form: consentForm(this.pathOf(uid), this.seal.seal({ subject }, `oauth consent ${uid}`)),
    });
    sendPage(response, 200, html);
  }

  async decide(raw: IncomingMessage, response: ServerResponse): Promise<void> {
    const { provider, settings } = this;
    const open = await this.interactionOf(raw, response).catch((error: unknown) =>
      error instanceof SignInError ? undefined : Promise.reject(error),
    );
    if (!open) return sendPage(response, 400, ANSWERED_PAGE);
    const { uid, params } = open;
    const form = new URLSearchParams(
      await getRawBody(raw, { limit: LARGEST_FORM, encoding: true }).catch(() => ''),
    );
    const shown = this.seal.open(form.get('token') ?? '', `oauth consent ${uid}`) as
      { subject: string } | undefined;
    if (!shown) throw new SignInError('This form did not come from the consent page.', 403);
    if (form.get('decision') !== 'allow')
      return provider.interactionFinished(raw, response, {
        error: 'access_denied',
        error_description: 'The user denied access',
      });

    const grant = new provider.Grant({ accountId: shown.subject, clientId: params.client_id as string });
    grant.addOIDCScope(params.scope as string);
    for (const resource of [params.resource ?? settings.resource].flat())
      grant.addResourceScope(resource as string, params.scope as string);
    await provider.interactionFinished(raw, response, {
      login: { accountId: shown.subject, remember: false },
      consent: { grantId: await grant.save() },
    });
  }

  async returnFromUpstream(raw: IncomingMessage, response: ServerResponse): Promise<void> {
    const { uid, subject } = await this.upstream!.finish(raw);
    redirect(response, this.addressFor(uid, subjectText(subject)));
  }

  private pathOf(uid: string): string {
    return `${this.settings.base}/interaction/${uid}`;
  }

  private interactionOf(raw: IncomingMessage, response: ServerResponse): Promise<Interaction> {
    return this.provider.interactionDetails(raw, response).catch((error: unknown) => {
      throw error instanceof errors.SessionNotFound
        ? new SignInError('This sign-in has expired, or it began in another browser.')
        : error;
    });
  }

  private subjectInTicket(uid: string, { url }: IncomingMessage): string | undefined {
    const sealed = new URL(url!, this.settings.origin).searchParams.get('ticket') ?? '';
    const ticket = this.seal.open(sealed, `oauth ticket ${uid}`) as
      { subject: string; expiresAt: number } | undefined;
    return ticket && ticket.expiresAt > Date.now() ? ticket.subject : undefined;
  }

  private async subjectOf(request: McpRequest): Promise<string | undefined> {
    const found: unknown = await recover(
      () => this.settings.login?.authenticate?.(request),
      (error) => (statusOf(error) === 401 ? undefined : Promise.reject(error)),
    );
    return found || found === 0 ? subjectText(found) : undefined;
  }
}

/** Two users must never become one subject, as two objects would. */
export function subjectText(id: unknown): string {
  const subject = idText(id);
  if (subject === undefined)
    throw new TypeError(
      `A subject must be a user's id, as a string or a number, but it is ${id ? `of type ${typeof id}` : JSON.stringify(id)}`,
    );
  return subject;
}
