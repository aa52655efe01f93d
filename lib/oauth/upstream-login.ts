import type { IncomingMessage, ServerResponse } from 'node:http';
import type * as OpenId from 'openid-client';
import type { StateSeal } from '../interactions/state-seal.js';
import { digest } from '../utils/digest.js';
import type { JsonObject } from '../utils/json.js';
import { checkPeer } from '../utils/peers.js';
import { LOGIN_SECONDS } from './create-provider.js';
import { isLoopback, type OAuthSettings } from './oauth-options.js';
import { redirect, SignInError } from './pages.js';

const GITHUB = {
  authorization: 'https://github.com/login/oauth/authorize',
  token: 'https://github.com/login/oauth/access_token',
  userinfo: 'https://api.github.com/user',
};

interface Attempt {
  readonly uid: string;
  readonly verifier: string;
  readonly nonce: string | undefined;
}

type Options = NonNullable<OAuthSettings['upstream']>;

/** Signs a person in at another issuer. What ties the two halves together stays in that browser's cookie. */
export class UpstreamLogin {
  private configuration: Promise<OpenId.Configuration> | undefined = undefined;
  private readonly callback: URL;
  private readonly isGitHub: boolean;
  private readonly endpoints: Options['endpoints'];

  private constructor(
    private readonly client: typeof OpenId,
    private readonly options: Options,
    { origin, base }: OAuthSettings,
    private readonly seal: StateSeal,
  ) {
    this.callback = new URL(`${base}/callback`, origin);
    this.isGitHub = new URL(options.issuer).host === 'github.com';
    this.endpoints = options.endpoints ?? (this.isGitHub ? GITHUB : undefined);
  }

  static async load(options: Options, settings: OAuthSettings, seal: StateSeal): Promise<UpstreamLogin> {
    checkPeer('oauth', 'openid-client');
    return new UpstreamLogin(await import('openid-client'), options, settings, seal);
  }

  async begin(uid: string, response: ServerResponse): Promise<void> {
    const { client, endpoints, callback } = this;
    const state = client.randomState();
    const attempt: Attempt = {
      uid,
      verifier: client.randomPKCECodeVerifier(),
      nonce: endpoints ? undefined : client.randomNonce(),
    };
    const url = client.buildAuthorizationUrl(await this.configure(), {
      redirect_uri: callback.href,
      scope: this.options.scopes?.join(' ') ?? (endpoints ? 'read:user' : 'openid email profile'),
      code_challenge: await client.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: 'S256',
      state,
      ...(attempt.nonce && { nonce: attempt.nonce }),
    });
    const flags = `Path=${callback.pathname}; Max-Age=${LOGIN_SECONDS}; HttpOnly; SameSite=Lax${callback.protocol === 'https:' ? '; Secure' : ''}`;
    redirect(
      response,
      url.href,
      `${cookieNameOf(state)}=${this.seal.seal(attempt, `oauth upstream ${state}`)}; ${flags}`,
    );
  }

  async finish({ url, headers }: IncomingMessage): Promise<{ uid: string; subject: unknown }> {
    const { client, endpoints } = this;
    const current = new URL(url!, this.callback);
    const state = current.searchParams.get('state') ?? '';
    const sealed = headers.cookie
      ?.split(/; */)
      .find((cookie) => cookie.startsWith(`${cookieNameOf(state)}=`))
      ?.split('=')[1];
    const attempt = (sealed && this.seal.open(sealed, `oauth upstream ${state}`)) as Attempt | undefined;
    if (!attempt) throw new SignInError('This sign-in has expired, or it began in another browser.');
    if (current.searchParams.has('error'))
      throw new SignInError(`${new URL(this.options.issuer).host} did not sign you in.`, 403);

    const configuration = await this.configure();
    const checks = { pkceCodeVerifier: attempt.verifier, expectedState: state, expectedNonce: attempt.nonce };
    const tokens = await client.authorizationCodeGrant(configuration, current, checks);
    const userinfo =
      endpoints?.userinfo ??
      (tokens.claims()!.email ? undefined : configuration.serverMetadata().userinfo_endpoint);
    const reply = userinfo
      ? await client.fetchProtectedResource(configuration, tokens.access_token, new URL(userinfo), 'GET')
      : undefined;
    if (endpoints && !reply!.ok) throw new Error(`${userinfo} answered with status ${reply!.status}`);
    const subject = await this.options.subject({
      ...(reply?.ok ? ((await reply.json()) as JsonObject) : {}),
      ...tokens.claims(),
    });
    if (!subject && subject !== 0)
      throw new SignInError(
        'This account has no access here.',
        403,
        'Sign in with another account, or ask for access.',
      );
    return { uid: attempt.uid, subject };
  }

  /** At the first sign-in, so that the app starts while the issuer is down. */
  private configure(): Promise<OpenId.Configuration> {
    this.configuration ??= this.discover();
    this.configuration.catch(() => (this.configuration = undefined));
    return this.configuration;
  }

  private async discover(): Promise<OpenId.Configuration> {
    const { client, endpoints } = this;
    const { issuer, clientId, clientSecret } = this.options;
    const execute = isLoopback(new URL(issuer)) ? [client.allowInsecureRequests] : [];
    if (!endpoints) return client.discovery(new URL(issuer), clientId, clientSecret, undefined, { execute });
    const server = {
      issuer: this.isGitHub ? 'https://github.com/login/oauth' : issuer,
      authorization_endpoint: endpoints.authorization,
      token_endpoint: endpoints.token,
    };
    const configuration = new client.Configuration(server, clientId, clientSecret);
    for (const apply of execute) apply(configuration);
    return configuration;
  }
}

const cookieNameOf = (state: string): string => `mcp_upstream_${digest(state).slice(0, 8)}`;
