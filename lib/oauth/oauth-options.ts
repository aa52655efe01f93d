import type { McpAuthInfo, McpAuthOptions } from '../options/auth-options.js';
import {
  callback,
  listOf,
  nonEmpty,
  optional,
  type Read,
  readAll,
  type Reader,
  satisfying,
  scope,
  secrets,
  text,
  webUrl,
  withDefault,
} from '../options/option-readers.js';
import { DEFAULT_SERVER_ID } from '../options/settings.js';
import { ProblemList } from '../utils/definition-errors.js';
import type { JsonObject, Unchecked } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';

/** The app's own login. */
export interface McpOAuthLogin {
  /** The login page. It gets `?returnTo=…`, and sends the browser there afterwards. */
  url: string;
  /** The id of the user who is signed in, if any. The app's middleware has run, and no guard. Not for a single-page app. */
  authenticate?(request: Unchecked): MaybePromise<string | number | null | undefined | false>;
}

/** Another service where people sign in. Register `<resource>/oauth/callback` with it. */
export interface McpOAuthUpstream {
  /** An OpenID Connect issuer, or `https://github.com`. */
  issuer: string;
  /** Of this app at that issuer. */
  clientId: string;
  /** Of this app at that issuer. */
  clientSecret: string;
  /** Maps the person to the id of a user, or returns nothing to refuse them. */
  subject(claims: JsonObject): MaybePromise<string | number | null | undefined | false>;
  /** Default: `openid email profile`, or `read:user` with `endpoints`. */
  scopes?: readonly string[];
  /** For plain OAuth without discovery, as on GitHub Enterprise. `userinfo` gives the claims. */
  endpoints?: { authorization: string; token: string; userinfo: string };
}

/** What the consent page shows. Each value is HTML already, so it can be written into the page as it is. */
export interface McpConsent {
  /** The name that the client gives itself. Anyone can choose any. */
  clientName: string;
  /** Where the browser goes afterwards, which is what tells a client from one that poses as it. */
  redirectHost: string;
  /** The server's `title`, or else its host. */
  serverName: string;
  /** What the `userName` option gives, or else the user's id. */
  userName: string;
  /** What the client asks for. */
  scopes: { name: string; description: string }[];
  /** The form with the buttons Allow and Deny. */
  form: string;
}

/** The options of `McpOAuthModule`. Give `login` or `upstream`. */
export interface McpOAuthOptions extends Pick<McpAuthOptions, 'resource' | 'optional' | 'impliedScopes'> {
  /** 32 characters or more. In an array the first is used and all are accepted. */
  secret: string | readonly string[];
  /** What the consent page says of each scope, by name. */
  scopes?: Readonly<Record<string, string>>;
  /** Scopes that every token has. Default: `mcp`. */
  requiredScopes?: readonly string[];
  /** The app's own login. */
  login?: McpOAuthLogin;
  /** Another service's. */
  upstream?: McpOAuthUpstream;
  /** Gives the headers by which the app's guards know this user. Return nothing to refuse a user who is gone. */
  credentials?(
    auth: McpAuthInfo & { subject: string },
  ): MaybePromise<Record<string, string> | null | undefined>;
  /** What the consent page calls the user, such as their email address. Default: their id. */
  userName?(subject: string): MaybePromise<string | null | undefined>;
  /** Gives the whole consent page. It may have styles, fonts and images, and no scripts. */
  consentPage?(consent: McpConsent): MaybePromise<string>;
  /** Fetches the metadata documents and keys of clients, as through a proxy. It must keep private addresses out, as `init.dispatcher` does if there is one. */
  fetch?(url: string, init: RequestInit): Promise<Response>;
}

export const isLoopback = ({ hostname }: URL): boolean =>
  ['localhost', '127.0.0.1', '[::1]'].includes(hostname);

const secureUrl: Reader<string> = (value) =>
  satisfying<string>('an https URL, or http on localhost, without a query', (url) => {
    const parsed = new URL(url);
    return (parsed.protocol === 'https:' || isLoopback(parsed)) && !parsed.search;
  })(webUrl(value));
const asGiven =
  <Key extends keyof McpOAuthOptions>(): Reader<McpOAuthOptions[Key]> =>
  (value) =>
    value as McpOAuthOptions[Key];
const filled = satisfying<string>('a string', (value) => typeof value === 'string' && value !== '');

const READERS = {
  resource: secureUrl,
  secret: secrets,
  scopes: (value: unknown) =>
    new Map(Object.entries(value ?? {}).map(([name, description]) => [scope(name), text(description)])),
  requiredScopes: withDefault(['mcp'] as string[], nonEmpty(listOf(scope))),
  login: optional((value) =>
    readAll(
      { url: filled, authenticate: optional(callback<NonNullable<McpOAuthLogin['authenticate']>>()) },
      value,
    ),
  ),
  upstream: optional((value) =>
    readAll(
      {
        issuer: secureUrl,
        clientId: filled,
        clientSecret: filled,
        subject: callback<McpOAuthUpstream['subject']>(),
        scopes: optional(listOf(scope)),
        endpoints: optional((given) =>
          readAll({ authorization: secureUrl, token: secureUrl, userinfo: secureUrl }, given),
        ),
      },
      value,
    ),
  ),
  userName: optional(callback<NonNullable<McpOAuthOptions['userName']>>()),
  consentPage: optional(callback<NonNullable<McpOAuthOptions['consentPage']>>()),
  fetch: optional(callback<NonNullable<McpOAuthOptions['fetch']>>()),
  // McpModule checks these, as its `auth` option.
  credentials: asGiven<'credentials'>(),
  optional: asGiven<'optional'>(),
  impliedScopes: asGiven<'impliedScopes'>(),
} satisfies Record<keyof McpOAuthOptions, Reader<unknown>>;

export type OAuthSettings = Read<typeof READERS> & {
  readonly origin: string;
  readonly issuer: string;
  /** The path that the endpoints and pages lie under. */
  readonly base: string;
};

export function resolveOAuthSettings(options: McpOAuthOptions, serverId: string): OAuthSettings {
  const problems = new ProblemList();
  const settings = problems.attempt('', () => readAll(READERS, options));
  if (settings && !settings.login === !settings.upstream) problems.add('give either login or upstream');
  problems.report('The McpOAuthModule options are not valid');
  const { origin, pathname } = new URL(settings!.resource);
  const base = `${pathname.replace(/\/$/, '')}/oauth`;
  const scopes = new Map([['mcp', 'Use its tools as you'] as const, ...settings!.scopes]);
  for (const name of settings!.requiredScopes) if (!scopes.has(name)) scopes.set(name, name);
  // Older clients look for an issuer at the origin only.
  return {
    ...settings!,
    scopes,
    origin,
    base,
    issuer: serverId === DEFAULT_SERVER_ID ? origin : origin + base,
  };
}
