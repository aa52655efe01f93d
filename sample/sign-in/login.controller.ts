import type { IncomingMessage, ServerResponse } from 'node:http';
import { Body, Controller, Get, Post, Query, Res } from '@nestjs/common';
import { JwtService } from '@nestjs/jwt';
import { Public } from './jwt.guard.js';

/** Stands in for a table of users and their password hashes. */
const PASSWORDS = new Map([['ann', 'drive']]);

const page = (note: string): string => `<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><title>Sign in</title>
<style>
  :root { color-scheme: light dark; font: 1rem/1.5 system-ui; }
  form { display: grid; gap: 1rem; max-width: 20rem; margin: 15vh auto; }
  label { display: grid; } input, button { padding: .6rem; font: inherit; }
</style>
<form method="post">
  <h1>Car booking</h1><p>${note}</p>
  <label>Name <input name="name" autocomplete="username" required></label>
  <label>Password <input name="password" type="password" autocomplete="current-password" required></label>
  <button>Sign in</button>
</form>`;

export function userInCookie({ headers }: IncomingMessage, jwt: JwtService): Promise<string | undefined> {
  const token = /(?:^|; )login=([^;]+)/.exec(headers.cookie ?? '')?.[1] ?? '';
  return jwt.verifyAsync<{ sub: string }>(token).then(
    ({ sub }) => sub,
    () => undefined,
  );
}

@Public()
@Controller('login')
export class LoginController {
  constructor(private readonly jwt: JwtService) {}

  @Get()
  show(): string {
    return page('Sign in as <b>ann</b>, with the password <b>drive</b>.');
  }

  @Post()
  signIn(
    @Body() { name, password }: { name: string; password: string },
    @Query('returnTo') returnTo: string,
    @Res() response: ServerResponse,
  ): void {
    if (!password || PASSWORDS.get(name) !== password)
      return void response
        .writeHead(401, { 'Content-Type': 'text/html' })
        .end(page('That name or password is wrong.'));
    response.setHeader('Set-Cookie', `login=${this.jwt.sign({ sub: name })}; Path=/; HttpOnly; SameSite=Lax`);
    // Only a path of this app, or a link to this page could send people anywhere.
    response.writeHead(303, { Location: /^(\/[\w-]+)+$/.test(returnTo) ? returnTo : '/login' }).end();
  }
}
