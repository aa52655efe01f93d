import { createHash, randomBytes } from 'node:crypto';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Body, Controller, Get, Inject, Injectable, Post, Req, SetMetadata } from '@nestjs/common';
import { APP_GUARD, Reflector } from '@nestjs/core';
import { JwtService } from '@nestjs/jwt';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import helmet from 'helmet';
import { Tool } from 'nest-mcp-server';
import { McpOAuth, McpOAuthModule } from 'nest-mcp-server/oauth';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { SECRET, startApp } from './app.js';
import { connect } from './clients.js';
import { Person } from './person.js';
import { freePort } from './ports.js';
import { stateless } from './wire.js';

export const CALLBACK = 'http://127.0.0.1:1/callback';
export const jwt = new JwtService({ secret: "the app's own" });

@Injectable()
class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: "the app's own" });
  }
  validate({ sub }) {
    return { id: sub };
  }
}

@Injectable()
class JwtGuard extends AuthGuard('jwt') {
  canActivate(context) {
    return new Reflector().get('public', context.getHandler()) || super.canActivate(context);
  }
}

@Controller()
class Routes {
  constructor(@Inject(McpOAuth) private readonly oauth: McpOAuth) {}

  @Tool({ description: 'Who' }) @Get('me') me(@Req() request) {
    return request.user.id;
  }
  @Tool({ description: 'Book', scopes: ['cars:write'] }) @Post('book') book(@Req() request) {
    return `booked for ${request.user.id}`;
  }
  @SetMetadata('public', true) @Get('login') login() {
    return 'login page';
  }
  @Post('complete') async complete(@Req() request, @Body('returnTo') returnTo) {
    return { url: await this.oauth.completeLogin(returnTo, request.user.id) };
  }
}

/** An app with passport-jwt as its global guard, a prefix and helmet. The cookie `user` stands for its login. */
export async function startSignInApp({ oauth, port, origin, controllers = [], ...rest }: any = {}) {
  port ??= await freePort();
  origin ??= `http://127.0.0.1:${port}`;
  const url = `${origin}/api/mcp`;
  const started = await startApp({
    port,
    imports: [
      McpOAuthModule.forRoot({
        resource: url,
        secret: SECRET,
        scopes: { 'cars:write': 'Book and cancel cars' },
        login: { url: '/api/login', authenticate: ({ headers }) => /user=(\w+)/.exec(headers.cookie)?.[1] },
        credentials: ({ subject }) => ({ authorization: `Bearer ${jwt.sign({ sub: subject })}` }),
        ...oauth,
      }),
    ],
    controllers: [Routes, ...controllers],
    providers: [JwtStrategy, { provide: APP_GUARD, useClass: JwtGuard }],
    configure: (app) => app.setGlobalPrefix('api').use(helmet()),
    ...rest,
  });
  return {
    ...started,
    ...oauthClient(url),
    direct: started.origin,
    origin,
    url,
    oauth: started.app.get(McpOAuth) as McpOAuth,
  };
}

/** A client's side of OAuth, with nothing between the test and the wire. */
export function oauthClient(url) {
  const verifier = randomBytes(32).toString('base64url');
  const json = async (path, init) => {
    const response = await fetch(`${url}/oauth/${path}`, { method: 'POST', ...init });
    return { status: response.status, ...JSON.parse((await response.text()) || '{}') };
  };
  const form = (path, fields) => json(path, { body: new URLSearchParams(fields) });
  const register = (metadata = {}, headers = {}) =>
    json('register', {
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify({
        client_name: 'Test host',
        redirect_uris: [CALLBACK],
        token_endpoint_auth_method: 'none',
        ...metadata,
      }),
    });
  const authorizeUrl = (client_id, params = {}) => {
    const code_challenge = createHash('sha256').update(verifier).digest('base64url');
    const all = {
      client_id,
      response_type: 'code',
      redirect_uri: CALLBACK,
      code_challenge,
      code_challenge_method: 'S256',
      resource: url,
      state: 's',
      ...params,
    };
    return `${url}/oauth/authorize?${new URLSearchParams(Object.entries(all).filter(([, value]) => value))}`;
  };
  const redeem = (client_id, callback, fields = {}) =>
    form('token', {
      client_id,
      grant_type: 'authorization_code',
      code: callback.searchParams.get('code'),
      redirect_uri: CALLBACK,
      code_verifier: verifier,
      ...fields,
    });
  const refresh = ({ client_id, refresh_token }, fields = {}) =>
    form('token', { client_id, grant_type: 'refresh_token', refresh_token, ...fields });
  const signIn = async (user = 'ann', params = {}) => {
    const { client_id } = await register();
    return {
      client_id,
      ...(await redeem(client_id, await new Person(user).decide(authorizeUrl(client_id, params)))),
    };
  };
  const withToken = ({ access_token }) =>
    stateless(url, { headers: { authorization: `Bearer ${access_token}` } });
  const me = async (tokens) => {
    const { text, status } = await withToken(tokens).call('me');
    return text ?? status;
  };
  return { form, register, authorizeUrl, redeem, refresh, signIn, withToken, me };
}

/** What the official clients need of a host. `decide` takes the person through the pages. */
export function officialHost(url, decide, clientMetadataUrl?) {
  const saved: any = {};
  const authProvider: any = {
    clientMetadataUrl,
    redirectUrl: CALLBACK,
    clientMetadata: {
      client_name: 'Official',
      redirect_uris: [CALLBACK],
      token_endpoint_auth_method: 'none',
    },
    redirectToAuthorization: async (start) => void (saved.callback = await decide(start)),
    invalidateCredentials: () => void delete saved.tokens,
  };
  for (const name of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
    authProvider[name] = () => saved[name];
    authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => void (saved[name] = value);
  }
  const finish = () =>
    new StreamableHTTPClientTransport(new URL(url), { authProvider }).finishAuth(saved.callback.searchParams);
  const signIn = async (kind) => {
    await connect(kind, url, { authProvider }).catch((error) => saved.callback ?? Promise.reject(error));
    await finish();
    return connect(kind, url, { authProvider });
  };
  return { saved, finish, signIn };
}
