// What is measured. `start` returns one operation, which checks its own reply.
import { check } from './load/client.js';
import { linesOf, work } from './workload.js';

const request = (method, params, expected, echoed = expected) => ({
  start(client, contender) {
    const send = client.prepare(method, params);
    return async () => check(await send(), contender.isLimit ? echoed : expected);
  },
});
const call = (name, args, expected = work[name](args)) => ({
  ...request('tools/call', { name, arguments: args }, expected, JSON.stringify(args).slice(0, 20)),
  hasLimit: true,
});

const SMALL = { city: 'Lisbon', seats: 4, automatic: true };

export const PATHS = [
  { name: 'small call, DTO', ...call('search', SMALL) },
  { name: '500 nested objects, DTO', ...call('order', { lines: linesOf(500) }) },
  { name: 'tools/list of 50', ...request('tools/list', {}, 'filler_0041') },
];
