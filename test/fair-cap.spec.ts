import { expect, it, jest } from '@jest/globals';
import { Capacity } from '../lib/store/capacity.js';

const [KB, MB] = [1024, 1024 * 1024];
const holder = (account, evict = () => {}) => ({ account: `${account} `, evict });

it("leaves room for the heaviest account's small request, however many large ones the others make", () => {
  const { memory } = new Capacity(100 * MB);
  for (let count = 0; count < 60; count++) memory.take(MB, holder('ann'));
  for (let count = 0; count < 39; count++) expect(memory.take(MB, holder('bob'))).toBeDefined();
  expect(memory.take(7 * KB, holder('ann'))).toBeDefined();
  expect(memory.take(MB, holder('ann'))).toBeUndefined();
});

it('does not read every share for each small growth near the limit', () => {
  const { memory } = new Capacity(100 * MB);
  let evicted = 0;
  for (let count = 0; count < 10_000; count++)
    memory.take(
      9 * KB,
      holder('ann', () => evicted++),
    );
  const readAll = jest.spyOn(memory.shares, 'values');
  const growing = memory.take(0, holder('bob'))!;
  for (let step = 1; step <= 5000; step++) expect(growing.resize(step * KB)).toBe(true);
  expect(evicted).toBeGreaterThan(0);
  expect(readAll.mock.calls.length).toBeLessThan(50);
});
