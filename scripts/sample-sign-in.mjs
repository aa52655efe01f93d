import { Person } from '../.build/test/support/person.js';
import { freePort } from '../.build/test/support/ports.js';
import { startProcess } from '../.build/test/support/processes.js';

export const startSignInSample = async () =>
  startProcess('dist/sample/sign-in/main.js', { PORT: await freePort() });

/** Plays the person at the browser, once a program has printed where to go. */
export function signInFor({ stdout, stderr }) {
  async function follow(chunk) {
    const [address] = /http:\S+\/oauth\/authorize\?[!-~]+/.exec(chunk) ?? [];
    if (!address) return;
    for (const stream of [stdout, stderr]) stream.off('data', follow);
    const person = new Person();
    const consent = await person.submit(await person.visit(address), { name: 'ann', password: 'drive' });
    await fetch((await person.submit(consent, { decision: 'allow' })).url);
  }
  for (const stream of [stdout, stderr]) stream.on('data', follow);
}
