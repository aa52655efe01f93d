import { createInterface } from 'node:readline';
import { INITIALIZE, STATELESS_META } from './client.js';

/** `BenchClient`'s interface over a child's pipes. Any number of requests may be open at once. */
export class StdioClient {
  #pending = new Map();
  #lastId = 0;

  constructor(child, era) {
    Object.assign(this, { child, era });
    createInterface({ input: child.stdout }).on('line', (body) => {
      if (!body.startsWith('{')) return;
      const { id, method } = JSON.parse(body);
      if (method) return;
      this.#pending.get(id)({ status: 200, body });
      this.#pending.delete(id);
    });
  }

  async initialize() {
    await this.prepare('initialize', INITIALIZE)();
    this.child.stdin.write('{"jsonrpc":"2.0","method":"notifications/initialized"}\n');
  }

  prepare(method, params) {
    const rest = JSON.stringify({
      method,
      params: this.era === 'stateless' ? { ...params, _meta: STATELESS_META } : params,
    }).slice(1);
    return () =>
      new Promise((resolve) => {
        this.#pending.set(++this.#lastId, resolve);
        this.child.stdin.write(`{"jsonrpc":"2.0","id":${this.#lastId},${rest}\n`);
      });
  }

  close() {}
}
