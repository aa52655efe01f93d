import { describe, expect, it } from '@jest/globals';
import { Catch, Injectable, UseFilters, UseGuards, UseInterceptors } from '@nestjs/common';
import {
  Cancellation,
  Elicitation,
  isInputRequired,
  McpInteractions,
  Progress,
  Prompt,
  Roots,
  Tool,
  ToolArg,
  ToolArgs,
} from 'nest-mcp-server';
import { catchError, of } from 'rxjs';
import { WorkloadTools } from './apps/workload/tools.js';
import { SECRET, sleep, startApp, until } from './support/app.js';
import { accept } from './support/clients.js';
import { stateless } from './support/wire.js';

@Catch()
class HideAll {
  catch(_error, host) {
    host.switchToHttp().getResponse().status(400).json({ message: 'hidden' });
  }
}

const confirm = (elicitation, message = 'Sure?', key = 'ok') => elicitation.form({ key, message });

@Injectable()
class Tools {
  price = 10;
  events: string[] = [];

  @Tool()
  @Tool({ name: 'other' })
  @Tool({ name: 'harmless', annotations: { idempotentHint: true } })
  @Prompt({ name: 'book' })
  @UseGuards({ canActivate: (context) => !context.switchToHttp().getRequest().headers['x-blocked'] })
  async book(
    @ToolArg('car', { default: 'a' }) car: string,
    @ToolArg('days', { default: 1 }) _days: number,
    elicitation: Elicitation,
  ) {
    this.events.push('run');
    await confirm(elicitation, `Pay ${this.price}?`);
    this.events.push('booked');
    return `${car} for ${this.price}`;
  }

  @Tool() async together(elicitation: Elicitation, roots: Roots) {
    const early = confirm(elicitation, 'A?', 'a');
    const late = roots.list({ key: 'r' });
    await Promise.all([early, Promise.resolve().then(() => confirm(elicitation, 'B?', 'b'))]);
    return (await late).length;
  }

  @Tool() async unkeyed(elicitation: Elicitation) {
    return (await elicitation.form({ message: 'Sure?' })).action;
  }

  @Tool()
  @UseFilters(HideAll)
  @UseInterceptors({ intercept: (_context, next) => next.handle().pipe(catchError(() => of('fallback'))) })
  async catching(@ToolArg('next') next: string, elicitation: Elicitation, interactions: McpInteractions) {
    try {
      await confirm(elicitation);
      return 'confirmed';
    } catch (error) {
      this.events.push(`caught ${isInputRequired(error)}`);
      if (next === 'return') return 'swallowed';
      if (next === 'once') await interactions.once('undo', () => this.events.push('once'));
      throw new Error('Something else');
    } finally {
      this.events.push('finally');
    }
  }

  @Tool() async overlapping(elicitation: Elicitation, interactions: McpInteractions) {
    const [count] = await Promise.all([
      interactions.once('slow', async () => (await sleep(20), this.events.push('once'))),
      confirm(elicitation),
    ]);
    return count;
  }

  @Tool({ inputSchema: { type: 'object' } }) async mutating(@ToolArgs() args, elicitation: Elicitation) {
    args.list.reverse();
    await confirm(elicitation);
    return args.list;
  }

  @Tool() async hoarding(elicitation: Elicitation, interactions: McpInteractions) {
    await interactions.once('big', () => 'x'.repeat(2 ** 20));
    await confirm(elicitation);
  }

  @Tool({ mrtrMode: 'continuation' })
  @Tool({ mrtrMode: 'continuation', name: 'hurried', timeout: 50 })
  async suspended(
    @ToolArg('lingers', { default: false }) lingers: boolean,
    elicitation: Elicitation,
    progress: Progress,
    cancellation: Cancellation,
  ) {
    try {
      progress.report(1);
      await Promise.all([confirm(elicitation, 'A?', 'a'), confirm(elicitation, 'B?', 'b')]);
      progress.report(2);
      if (lingers) await new Promise((resolve) => cancellation.signal.addEventListener('abort', resolve));
      return 'done';
    } finally {
      this.events.push(`ended ${cancellation.isRequested()}`);
    }
  }
}

const start = async (mcp = {}) => {
  const started = await startApp({ providers: [Tools], mcp: { mrtrMode: 'replay', ...mcp } });
  const tools = started.app.get(Tools);
  return { ...started, tools, events: tools.events, client: stateless(started.url) };
};
const YES = { ok: accept() };
const retry = ({ result }, inputResponses: any = YES) => ({
  requestState: result.requestState,
  inputResponses,
});
const keysOf = ({ result }) => Object.keys(result.inputRequests);
const refusal = (words) => ({ error: { code: -32602, message: expect.stringContaining(words) } });

describe('replay', () => {
  it('asks again when the question has changed, or the answer is missing', async () => {
    const { client, tools, events } = await start();
    const first = await client.call('book');
    tools.price = 99;
    const second = await client.call('book', {}, retry(first));
    expect(second.result).toMatchObject({
      resultType: 'input_required',
      inputRequests: { ok: { params: { message: 'Pay 99?' } } },
    });
    const third = await client.call('book', {}, retry(second, { wrong: accept() }));
    expect([keysOf(third), events.includes('booked')]).toEqual([['ok'], false]);
    expect((await client.call('book', {}, retry(third, { ...YES, extra: 5 }))).text).toBe('a for 99');
  });

  it('matches a retry without a state by chosen key alone', async () => {
    const { client } = await start();
    expect((await client.call('book', {}, { inputResponses: YES })).text).toBe('a for 10');
    const [generated] = keysOf(await client.call('unkeyed'));
    expect(keysOf(await client.call('unkeyed', {}, { inputResponses: { [generated]: accept() } }))).toEqual([
      generated,
    ]);
  });

  it('sends questions that start together in one round, and keeps partial answers', async () => {
    const { client } = await start();
    const first = await client.call('together');
    expect(keysOf(first)).toEqual(['a', 'r', 'b']);
    const second = await client.call('together', {}, retry(first, { b: accept(), r: { roots: [] } }));
    expect(keysOf(second)).toEqual(['a']);
    expect((await client.call('together', {}, retry(second, { a: accept() }))).text).toBe('0');
  });

  it.each(['throw', 'once'])(
    'pauses through a catch that goes on to %s, an interceptor and a filter',
    async (next) => {
      const { client, events, logged } = await start();
      const args = { next };
      const first = await client.call('catching', args);
      expect([keysOf(first), events, logged('error')]).toEqual([['ok'], ['caught true', 'finally'], '']);
      expect((await client.call('catching', args, retry(first))).text).toBe('confirmed');
    },
  );

  it('does not replay a method that swallowed the pause', async () => {
    const { client, logged } = await start();
    expect((await client.call('catching', { next: 'return' })).error.code).toBe(-32603);
    expect(logged('error')).toMatch(/isInputRequired\(error\).*continuation/);
  });

  it('keeps the result of a once() that was still running at the pause', async () => {
    const { client, events } = await start();
    expect((await client.call('overlapping', {}, retry(await client.call('overlapping')))).text).toBe('1');
    expect(events).toEqual(['once']);
  });

  it('binds the arguments as they were sent, in any key order', async () => {
    const { client } = await start();
    const first = await client.call('mutating', { list: [1, 2], b: { x: 1, y: 2 } });
    expect((await client.call('mutating', { b: { y: 2, x: 1 }, list: [1, 2] }, retry(first))).text).toBe(
      '[2,1]',
    );
  });
});

describe('a request state', () => {
  it('is refused, before the method runs, if it is tampered with, foreign or misapplied', async () => {
    const { client, events } = await start({ requestStateSecret: SECRET });
    const first = await client.call('book', { car: 'a' });
    const state = first.result.requestState;
    const flipped = state.slice(0, 20) + (state[20] === 'A' ? 'B' : 'A') + state.slice(21);
    const elsewhere = [await start(), await start({ requestStateSecret: SECRET, serverName: 'another' })];
    const attempts = [
      ...[flipped, `${state}!`, state.slice(0, -2), state.replace('v1', 'v2'), '', 'v1.', 5].map(
        (requestState) => client.call('book', { car: 'a' }, { requestState, inputResponses: YES }),
      ),
      client.call('book', { car: 'b' }, retry(first)),
      client.call('other', { car: 'a' }, retry(first)),
      client.request('prompts/get', { name: 'book', arguments: { car: 'a' }, ...retry(first) }),
      client.call('book', { car: 'a' }, retry(first), { headers: { authorization: 'Bearer eve' } }),
      ...elsewhere.map((other) => other.client.call('book', { car: 'a' }, retry(first))),
    ];
    for (const reply of await Promise.all(attempts)) expect(reply).toMatchObject(refusal('requestState'));
    expect(events).toEqual(['run']);
    expect(Buffer.from(state.slice(3), 'base64url').toString()).not.toContain('expiresAt');
    expect((await client.call('book', { car: 'a' }, retry(first))).text).toBe('a for 10');
  });

  it('expires', async () => {
    const { client } = await start({ requestStateTtl: 20 });
    const first = await client.call('book');
    await sleep(40);
    expect(await client.call('book', {}, retry(first))).toMatchObject(refusal('expired'));
  });

  it('works once, and is not used up by a denied or malformed attempt', async () => {
    const { client, events } = await start();
    const first = await client.call('book');
    expect((await client.call('book', {}, retry(first), { headers: { 'x-blocked': '1' } })).text).toBe(
      'Forbidden resource',
    );
    for (const responses of [{ ok: 5 }, { ok: { action: 'maybe' } }, []])
      expect((await client.call('book', {}, retry(first, responses))).error.code).toBe(-32602);
    const replies = await Promise.all([1, 2, 3].map(() => client.call('book', {}, retry(first))));
    expect(replies.map(({ text, error }) => text ?? error.message).toSorted()).toEqual([
      'a for 10',
      'requestState has been used already',
      'requestState has been used already',
    ]);
    expect(events.filter((event) => event === 'booked')).toHaveLength(1);
  });

  it('may be sent again to an idempotent tool', async () => {
    const { client } = await start();
    const first = await client.call('harmless');
    for (let time = 0; time < 2; time++)
      expect((await client.call('harmless', {}, retry(first))).text).toBe('a for 10');
  });

  it('outlives the rotation of its key', async () => {
    const newer = `new-${SECRET}`;
    const [before, during, after] = await Promise.all(
      [SECRET, [newer, SECRET], newer].map((requestStateSecret) => start({ requestStateSecret })),
    );
    const carry = async (from, to) =>
      (await to.client.call('book', {}, retry(await from.client.call('book')))).text;
    expect([await carry(before, during), await carry(during, after), await carry(before, after)]).toEqual([
      'a for 10',
      'a for 10',
      undefined,
    ]);
  });

  it('has a size limit in both directions', async () => {
    const { client } = await start();
    expect((await client.call('hoarding')).error.message).toContain('past the requestState limit');
    expect(await client.call('book', {}, { requestState: 'x'.repeat(2 ** 20 + 1) })).toMatchObject(
      refusal('past the limit'),
    );
  });
});

describe('a continuation', () => {
  it('returns the result of a method that leaves a question unanswered', async () => {
    class Hasty {
      @Tool({ mrtrMode: 'continuation' }) hasty(elicitation: Elicitation) {
        void elicitation.form({ message: 'Sure?' });
        return 'done';
      }
    }
    const { url } = await startApp({ providers: [Hasty], mcp: { maxContinuations: 1 } });
    for (let turn = 0; turn < 2; turn++) expect((await stateless(url).call('hasty')).text).toBe('done');
  });
  const BOTH = { a: accept(), b: accept() };

  it("reports progress on the current round's stream, asks again for what is missing, and takes each state once", async () => {
    const { client } = await start();
    const first = await client.call('suspended', {}, { _meta: { progressToken: 'first' } });
    const second = await client.call('suspended', {}, retry(first, { a: accept() }));
    expect(await client.call('suspended', {}, retry(first, BOTH))).toMatchObject(refusal('used already'));
    const third = await client.call(
      'suspended',
      {},
      { ...retry(second, BOTH), _meta: { progressToken: 'third' } },
    );
    expect([first.messages[0].params, keysOf(second), third.messages[0].params, third.text]).toEqual([
      { progressToken: 'first', progress: 1 },
      ['b'],
      { progressToken: 'third', progress: 2 },
      'done',
    ]);
    expect(await client.call('suspended', {}, retry(second, BOTH))).toMatchObject(
      refusal('This call is over'),
    );
  });

  it('is capped, and freed when its client does not come back', async () => {
    const { client, events } = await start({ maxContinuations: 1, continuationTimeout: 300 });
    const abandoned = await client.call('suspended');
    expect((await client.call('suspended')).error.message).toContain('maxContinuations');
    await until(() => events.includes('ended true'));
    expect(await client.call('suspended', {}, retry(abandoned, BOTH))).toMatchObject(
      refusal('continuationTimeout'),
    );
    expect(keysOf(await client.call('suspended'))).toEqual(['a', 'b']);
  });

  it("tells the next round that the tool's timeout has passed", async () => {
    const { client, events } = await start();
    const first = await client.call('hurried');
    await until(() => events.includes('ended true'));
    expect((await client.call('hurried', {}, retry(first, BOTH))).text).toBe('hurried timed out after 50 ms');
  });

  it('is cancelled by a disconnect in a later round', async () => {
    const { client, events } = await start({ maxContinuations: 1 });
    const first = await client.call('suspended', { lingers: true });
    const stream = await client.stream('tools/call', {
      name: 'suspended',
      arguments: { lingers: true },
      ...retry(first, BOTH),
      _meta: { progressToken: 1 },
    });
    await stream.next();
    await stream.close();
    await until(() => events.includes('ended true'));
    expect(keysOf(await client.call('suspended'))).toEqual(['a', 'b']);
  });

  it('names sticky routing on the wrong instance', async () => {
    const [one, other] = [
      await start({ requestStateSecret: SECRET }),
      await start({ requestStateSecret: SECRET }),
    ];
    expect(
      await other.client.call('suspended', {}, retry(await one.client.call('suspended'), BOTH)),
    ).toMatchObject(refusal('sticky routing'));
  });
});

it('opens a request state of format 1, with the answer that it holds', async () => {
  // Sealed with a clock set to the year 2100.
  const requestState =
    'v1.8D58br30cA_FyoPWB3EYuoPvtV2cfudL9bdNtxrDf1UZcPZA736KlPvJupqWBeUXogIy9r_DZ9bjtb1ZHzLhTpBq6pY6z5VZL78uIAWZw2UdECCHdywcTeh0etle_Lj7Uwh4PQhaeYZ3u_yPed7_zHa5udtdtn_vYk0qtEa5tW9WJzvu2g_LqBdIcL3fXD8K9MpPw61T0YrE7B7LGJeecMzwxdMDDql11zBLog05K6_Jkr_C7BsjzGIR9Gi2IlU61pO7FM2zlDbsspxvdnG-4Q3LcIWAbqtQAbSSfTmNxP_y5dXXhdDnB2zji9kDsqgG-Y5_4OMumXyZmKzeUrpqKG1rkIXPO9ZbzXWKkbbqpbIyLOQK_Ag8lOvtLBm_3aSeMM9PkH8';
  const { url } = await startApp({ mcp: { requestStateSecret: SECRET }, providers: [WorkloadTools] });
  const reply = await stateless(url).call(
    'ask',
    { text: 't' },
    { requestState, inputResponses: { second: accept({ word: '2' }) } },
  );
  expect(reply.text).toBe('t: 1, 2');
});
