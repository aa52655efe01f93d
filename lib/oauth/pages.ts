import type { ServerResponse } from 'node:http';
import type { McpConsent } from './oauth-options.js';

export const PAGE_HEADERS: Readonly<Record<string, string>> = {
  'Content-Type': 'text/html; charset=utf-8',
  // Without `form-action`, which browsers also apply to the redirect back to the client.
  'Content-Security-Policy':
    "default-src 'none'; style-src 'self' 'unsafe-inline' https:; img-src 'self' data: https:; font-src 'self' https:; base-uri 'none'; frame-ancestors 'none'",
  'X-Frame-Options': 'DENY',
  'X-Content-Type-Options': 'nosniff',
  // A host that opens the page as a pop-up must keep hold of it.
  'Cross-Origin-Opener-Policy': 'unsafe-none',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-store',
};

const STYLE = `
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1a1d23; --quiet: #565e6c; --line: #d5d9e0; --accent: #1f56d6; }
@media (prefers-color-scheme: dark) { :root { --page: #121418; --card: #1d2026; --text: #eceef2; --quiet: #a6adba; --line: #3a404b; --accent: #3567df; } }
* { box-sizing: border-box; }
body { margin: 0; min-height: 100vh; display: grid; place-items: center; padding: 1rem; background: var(--page); color: var(--text); font: 1rem/1.5 system-ui, sans-serif; }
main { width: 100%; max-width: 27rem; padding: 2rem 1.75rem; border: 1px solid var(--line); border-radius: 14px; background: var(--card); overflow-wrap: anywhere; }
h1 { margin: 0 0 .75rem; font-size: 1.35rem; line-height: 1.3; }
p { color: var(--quiet); } strong { color: var(--text); }
ul { margin: 1rem 0; padding: 0; list-style: none; border: 1px solid var(--line); border-radius: 10px; }
li { padding: .7rem 1rem; } li + li { border-top: 1px solid var(--line); }
li small { display: block; color: var(--quiet); }
form { display: flex; gap: .75rem; margin-top: 1.5rem; }
button { flex: 1; min-height: 2.9rem; border: 1px solid var(--quiet); border-radius: 10px; background: none; color: inherit; font: inherit; font-weight: 600; cursor: pointer; }
button[value=allow] { border-color: var(--accent); background: var(--accent); color: #fff; }
:focus-visible { outline: 3px solid var(--text); outline-offset: 2px; }`;

/** Also drops the characters that change the direction of text, with which a name could pose as another. */
export const escapeHtml = (text: string): string =>
  text
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, '')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const page = (title: string, body: string): string => `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><style>${STYLE}</style></head><body><main>${body}</main></body></html>`;

export function consentForm(action: string, token: string): string {
  const buttons =
    '<button name="decision" value="deny">Deny</button><button name="decision" value="allow">Allow</button>';
  return `<form method="post" action="${escapeHtml(action)}"><input type="hidden" name="token" value="${token}">${buttons}</form>`;
}

export function defaultConsentPage({
  clientName,
  redirectHost,
  serverName,
  userName,
  scopes,
  form,
}: McpConsent): string {
  const items = scopes.map(({ name, description }) => `<li>${description}<small>Scope: ${name}</small></li>`);
  return page(
    `Allow access to ${serverName}?`,
    `<h1>Allow <bdi>${clientName}</bdi> to use ${serverName}?</h1>
<p>You are signed in as <strong>${userName}</strong>. It will be able to:</p><ul>${items.join('')}</ul>
<p>You will be sent to <strong>${redirectHost}</strong>. Allow this only if you began it there yourself.</p>${form}`,
  );
}

export function errorPage(
  reason: string,
  advice = 'Close this window, and connect again from the app where you began.',
): string {
  return page(
    'You could not be signed in',
    `<h1>You could not be signed in</h1><p><strong>${escapeHtml(reason)}</strong></p><p>${advice}</p>`,
  );
}

/** After a second click, the first has usually done its work. */
export const ANSWERED_PAGE: string = page(
  'This request is no longer open',
  '<h1>This request is no longer open</h1><p>It was answered already, it has expired, or it began in another browser. Go back to the app where you began. If that is not connected, connect again.</p>',
);

export function sendPage(response: ServerResponse, status: number, html: string): void {
  response.writeHead(status, PAGE_HEADERS).end(html);
}

export function redirect(response: ServerResponse, location: string, cookie?: string): void {
  if (cookie) response.appendHeader('Set-Cookie', cookie);
  response.writeHead(303, { ...PAGE_HEADERS, Location: location }).end();
}

/** Its message is for the person at the browser. */
export class SignInError extends Error {
  constructor(
    message: string,
    readonly status = 400,
    readonly advice?: string,
  ) {
    super(message);
  }
}
