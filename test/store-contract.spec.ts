import { describe, expect, it } from '@jest/globals';
import { MemoryMcpStore } from '../lib/store/memory.store.js';
import { afterThisTest, sleep, until } from './support/app.js';
import { MapStore } from './support/map.store.js';
import { describeWithRedis, useRedis } from './support/redis.js';

const NONE = new Set<string>();
const record = (id) => ({
  id,
  principal: 'ann',
  protocolVersion: '2025-06-18',
  clientInfo: { name: 'é', version: '1' },
  capabilities: { roots: {}, list: [] },
});

function contract(makeStore) {
  async function open(limits = {}, ...ids) {
    const store = makeStore().open('default', { maxSessions: 10, sessionIdleTimeout: 60_000, ...limits });
    afterThisTest(() => store.close());
    await store.subscribe('ready', () => {});
    for (const id of ids) await store.createSession(record(id), NONE, 'ann ');
    return store;
  }

  it('gives a session, whole, to its principal only', async () => {
    const store = await open({}, 'a');
    await store.setLogLevel('a', 'error');
    expect(await store.touchSession('a', 'ann')).toEqual({ ...record('a'), logLevel: 'error' });
    expect(await store.touchSession('a', 'bob')).toBeUndefined();
    expect(await store.touchSession('b', 'ann')).toBeUndefined();
  });

  it('does not bring a deleted session back', async () => {
    const store = await open({}, 'a');
    await store.deleteSession('a');
    await store.setLogLevel('a', 'error');
    await store.addSubscription('a', 'x://1', 5);
    expect(await store.renewSessions(['a'], 1000)).toEqual(['a']);
    expect([await store.countSessions(), await store.listSubscriptions('a')]).toEqual([0, []]);
  });

  it('expires what is idle and keeps what is renewed', async () => {
    const store = await open({ sessionIdleTimeout: 1000 }, 'idle', 'renewed');
    await until(async () => (await store.renewSessions(['renewed'], 0), (await store.countSessions()) === 1));
    await sleep(5);
    expect(await store.renewSessions(['idle', 'renewed'], 0)).toEqual(['idle']);
  });

  it('evicts the longest idle session at the cap, and never a busy one', async () => {
    const store = await open({ maxSessions: 3 }, 'a', 'b', 'c');
    await store.touchSession('a', 'ann');
    expect(await store.createSession(record('d'), new Set(['b']), 'ann ')).toEqual({
      created: true,
      evicted: 'c',
    });
    await store.renewSessions(['a', 'd'], 60_000);
    expect(await store.createSession(record('e'), new Set(['b']), 'ann ')).toEqual({ created: false });
    expect(await store.countSessions()).toBe(3);
  });

  it('has no cap and no expiry at zero', async () => {
    const store = await open({ maxSessions: 0, sessionIdleTimeout: 0 }, 'a', 'b');
    await sleep(5);
    expect(await store.countSessions()).toBe(2);
  });

  it('caps subscriptions, and counts a repeated one once', async () => {
    const store = await open({}, 'a');
    const added: boolean[] = [];
    for (const uri of ['x://1', 'x://1', 'owner', 'x://3'])
      added.push(await store.addSubscription('a', uri, 2));
    expect(added).toEqual([true, true, true, false]);
    for (const uri of ['x://1', 'x://1']) await store.removeSubscription('a', uri);
    for (const uri of ['x://4', 'x://5']) await store.addSubscription('a', uri, 2);
    expect((await store.listSubscriptions('a')).toSorted()).toEqual(['owner', 'x://4']);
  });

  it('gives a claim to one caller, until it is released or expires', async () => {
    const store = await open();
    const claims = await Promise.all([1, 2, 3].map((value) => store.claim('k', `${value}`, 60_000)));
    expect(claims).toEqual([true, false, false]);
    expect([await store.release('k'), await store.release('k')]).toEqual(['1', undefined]);
    await store.claim('k', '', 10);
    await until(() => store.claim('k', '', 10));
  });

  it("evicts the heaviest account's session, by address and then by credential, and no lighter one's", async () => {
    const store = await open({ maxSessions: 4 });
    const create = (id, account, busy = NONE) => store.createSession(record(id), busy, account);
    for (const [id, account] of [
      ['light', 'bob '],
      ['a', 'here one'],
      ['b', 'here two'],
      ['c', 'here two'],
    ])
      await create(id, account);
    expect(await create('d', 'here two', new Set(['b', 'c']))).toMatchObject({ created: false });
    expect([(await create('e', 'eve ')).evicted, (await create('f', 'here three')).evicted]).toEqual([
      'b',
      'a',
    ]);
    expect([(await store.listSessions('ann')).toSorted(), await store.listSessions('bob')]).toEqual([
      ['c', 'e', 'f', 'light'],
      [],
    ]);
  });

  it('replaces a claim for one caller, who may ask again, and never makes one', async () => {
    const store = await open();
    await store.claim('k', 'issued', 300);
    const replaced = await Promise.all(['a', 'b', 'a'].map((value) => store.replace('k', 'issued', value)));
    expect([...replaced, await store.replace('none', 'issued', 'a')]).toEqual([true, false, true, false]);
    await until(() => store.claim('k', '', 10));
  });

  it("keeps records until they expire, and at a cap evicts the heaviest account's first", async () => {
    const store = await open();
    const put = (id, account, ttl = 60_000) => store.putRecord('c', id, `é${id}`, { ttl, cap: 3, account });
    const evicted = [
      await put('light', 'bob ', 30_000),
      await put('a', 'eve ', 40_000),
      await put('b', 'eve '),
      await put('b', 'eve '),
      await put('c', 'eve ', 50),
    ];
    expect(evicted).toEqual([undefined, undefined, undefined, undefined, 'a']);
    await store.deleteRecord('c', 'b');
    await until(async () => (await store.getRecord('c', 'c')) === undefined);
    await sleep(5);
    expect([
      await store.listRecords('c'),
      await store.getRecord('c', 'light'),
      await store.getRecord('other', 'light'),
    ]).toEqual([['light'], 'élight', undefined]);
  });

  it('delivers a message to its topic, and says how many listen', async () => {
    const store = await open();
    const heard: string[] = [];
    await store.subscribe('news', (message) => heard.push(message));
    expect([await store.publish('other', 'a'), await store.publish('news', 'b\r\né')]).toEqual([0, 1]);
    await until(() => heard.length > 0);
    expect(heard).toEqual(['b\r\né']);
  });
}

describe('MemoryMcpStore', () => {
  contract(() => new MemoryMcpStore());
});

describe('a store written from the published types', () => {
  contract(() => new MapStore());
});

describeWithRedis('RedisMcpStore', () => {
  const redis = useRedis();
  contract(() => redis.store(redis.newPrefix()));
});
