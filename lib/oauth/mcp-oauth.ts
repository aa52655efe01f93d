import { BadRequestException } from '@nestjs/common';
import type { AuthorizationServer } from './authorization-server.js';
import { subjectText } from './consent-flow.js';

/** One client's access on behalf of one user. */
export interface McpGrant {
  /** What `revokeGrant` takes. */
  readonly id: string;
  /** The client's OAuth id, which for many is the URL of its metadata document. */
  readonly clientId: string;
  /** The name that it registered under, or else the host of that URL. Escape it in a page. */
  readonly clientName: string | undefined;
  /** What the user has allowed. */
  readonly scopes: string[];
  /** When they did. */
  readonly createdAt: Date;
}

/** The app's side of signing in: for a single-page login, and for a settings page. */
export class McpOAuth {
  readonly #server: AuthorizationServer;

  /** @internal */
  constructor(server: AuthorizationServer) {
    this.#server = server;
  }

  /**
   * For a login page that keeps its token in the browser. Call it from a guarded route, with the `returnTo` that the page
   * was given and the user's id. The page then goes to the URL that it returns, within a minute.
   */
  async completeLogin(returnTo: string, subject: string | number): Promise<string> {
    const { origin, base } = this.#server.settings;
    const prefix = `${origin}${base}/interaction/`;
    const url = URL.canParse(returnTo, origin) ? new URL(returnTo, origin).href : '';
    const uid = url.slice(prefix.length);
    if (!url.startsWith(prefix) || !/^[\w-]+$/.test(uid))
      throw new BadRequestException('returnTo is not that of a sign-in');
    return this.#server.started.flow.addressFor(uid, subjectText(subject));
  }

  /** The clients that this user has allowed, the newest first. */
  async listGrants(subject: string | number): Promise<McpGrant[]> {
    const { records } = this.#server.started;
    const grants = (await records.grantsOf(subjectText(subject))).toSorted((a, b) => b.iat! - a.iat!);
    // A step-up, or a second device, makes another grant for the same client.
    const ofClient = (clientId: string | undefined): typeof grants =>
      grants.filter((grant) => grant.clientId === clientId);
    return Promise.all(
      grants
        .filter((grant) => ofClient(grant.clientId)[0] === grant)
        .map(async ({ jti, clientId = '', iat }) => ({
          id: jti!,
          clientId,
          clientName: URL.canParse(clientId)
            ? new URL(clientId).host
            : (await records.findClient(clientId))?.client_name,
          scopes: [
            ...new Set(
              ofClient(clientId).flatMap(({ openid }) => (openid as { scope: string }).scope.split(' ')),
            ),
          ].toSorted(),
          createdAt: new Date(iat! * 1000),
        })),
    );
  }

  /** Ends all that its user has allowed that client, at once and on every instance. With `subject`, it does nothing to another user's grant. */
  async revokeGrant(id: string, subject?: string | number): Promise<void> {
    const { records } = this.#server.started;
    const { accountId, clientId } = (await records.find('Grant', id)) ?? {};
    if (accountId === undefined || (subject !== undefined && accountId !== String(subject))) return;
    for (const grant of await records.grantsOf(accountId))
      if (grant.clientId === clientId) await records.revokeGrant(grant.jti!);
  }
}
