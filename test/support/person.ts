/** Somebody at a browser without scripts: it keeps cookies, follows redirects, and stops at a page or at a client. */
export class Person {
  readonly cookies = new Map<string, string>();

  constructor(user?: string) {
    if (user) this.cookies.set('user', `user=${user}`);
  }

  async visit(address, init: any = {}) {
    const url = new URL(address);
    if (['/callback', '/oauth/callback'].includes(url.pathname) || url.hostname !== '127.0.0.1')
      return { url } as any;
    const response = await fetch(url, {
      redirect: 'manual',
      ...init,
      headers: { accept: 'text/html', cookie: [...this.cookies.values()].join('; '), ...init.headers },
    });
    for (const cookie of response.headers.getSetCookie())
      this.cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    const html = await response.text();
    const location = response.headers.get('location');
    return location
      ? this.visit(new URL(location, url))
      : { url, html, status: response.status, headers: response.headers };
  }

  submit({ url, html }, fields) {
    const form = /<form method="post"(?: action="([^"]*)")?>/.exec(html);
    if (!form) throw new Error(`${url} has no form: ${html?.replace(/<style>.*<\/style>/s, '')}`);
    const token = /name="token" value="([^"]*)"/.exec(html)?.[1] ?? '';
    return this.visit(new URL(form[1] ?? '', url), {
      method: 'POST',
      body: new URLSearchParams({ token, ...fields }),
    });
  }

  /** Gives the URL that the client is sent to. */
  async decide(address, decision = 'allow'): Promise<URL> {
    return (await this.submit(await this.visit(address), { decision })).url;
  }
}
