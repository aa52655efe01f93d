// What the peers that bring no web framework run on: node:http, and jose in the JWT profile.
import { createServer } from 'node:http';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { ISSUER, profile, RESOURCE } from '../workload.js';
import { ready } from './probe.js';

const keys = profile.jwt && createLocalJWKSet(profile.jwks);

export function authenticate(request, response, next) {
  jwtVerify(request.headers.authorization.slice(7), keys, { issuer: ISSUER, audience: RESOURCE }).then(
    () => next(),
    () => response.writeHead(401).end(),
  );
}

export function listen(handle) {
  const server = createServer(
    profile.jwt
      ? (request, response) => authenticate(request, response, () => handle(request, response))
      : handle,
  );
  server.listen(0, '127.0.0.1', () => ready(server));
}
