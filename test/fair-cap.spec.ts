import { expect, it } from '@jest/globals';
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
