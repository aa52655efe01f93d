import { createHash } from 'node:crypto';
import { Person } from '../../.build/test/support/person.js';

/** Gets a token from the module's own authorization server, as a host would. */
export async function signIn(port) {
  const base = `http://127.0.0.1:${port}/mcp/oauth`;
  const [redirect_uri, code_verifier] = ['http://127.0.0.1/callback', 'v'.repeat(43)];
  const post = async (path, body, headers) =>
    (await fetch(`${base}/${path}`, { method: 'POST', body, headers })).json();
  const { client_id } = await post(
    'register',
    JSON.stringify({ redirect_uris: [redirect_uri], token_endpoint_auth_method: 'none' }),
    { 'content-type': 'application/json' },
  );
  const code_challenge = createHash('sha256').update(code_verifier).digest('base64url');
  const query = new URLSearchParams({
    client_id,
    redirect_uri,
    response_type: 'code',
    code_challenge,
    code_challenge_method: 'S256',
  });
  const code = (await new Person().decide(`${base}/authorize?${query}`)).searchParams.get('code');
  return (
    await post(
      'token',
      new URLSearchParams({ client_id, redirect_uri, code, code_verifier, grant_type: 'authorization_code' }),
    )
  ).access_token;
}
