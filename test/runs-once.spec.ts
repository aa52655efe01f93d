import { beforeEach, describe, expect, it } from '@jest/globals';
import { Inject, Injectable } from '@nestjs/common';
import { Elicitation, McpCalls, McpInteractions, Tool } from 'nest-mcp-server';
import { afterThisTest, bootError, sleep, startApp } from './support/app.js';
import { accept, connect, ERAS } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { taskClient } from './support/task-client.js';
import { stateless } from './support/wire.js';

let charges: number;
beforeEach(() => void (charges = 0));

@Injectable()
class Shop {
  constructor(
    @Inject(Elicitation) private readonly elicitation: Elicitation,
    @Inject(McpCalls) private readonly calls: McpCalls,
  ) {}

  @Tool()
  @Tool({ name: 'buyLater', task: 'required' })
  @Tool({ name: 'browse', annotations: { readOnlyHint: true } })
  async buy() {
    charges++;
    await this.elicitation.form({ message: 'Sure?' });
    await this.elicitation.form({ message: 'Really?' });
    return 'bought';
  }

  @Tool({ mrtrMode: 'replay' }) delegate() {
    return this.calls.callTool('buy');
  }

  @Tool() async loop(interactions: McpInteractions) {
    for (let item = 0; item < 3; item++) await interactions.once('charge', () => ++charges);
  }

  @Tool() retry(interactions: McpInteractions) {
    const charge = () =>
      interactions.once('charge', () => (++charges > 1 ? 'paid' : Promise.reject(new Error('busy'))));
    return charge().catch(charge);
  }
}

const start = async (mcp = {}) => (await startApp({ mcp, providers: [Shop] })).url;
const MUST_SAY = "give it readOnlyHint, idempotentHint or mrtrMode: 'replay'";

describe.each(ERAS)('in the %s era', (era) => {
  const open = async () => connect(era, await start(), { elicit: () => accept({}) });

  it('a charge before two questions runs once', async () => {
    expect([await (await open()).text('buy'), charges]).toEqual(['bought', 1]);
  });

  it('a once key serves one step, which may be tried again after it fails', async () => {
    const client = await open();
    await expect(client.text('loop')).rejects.toThrow('used the once() key "charge" twice');
    charges = 0;
    expect(await client.text('retry')).toBe('paid');
  });
});

it('replays a tool that says that it may', async () => {
  const client = await connect('stateless', await start(), { elicit: () => accept({}) });
  expect([await client.text('browse'), charges]).toEqual(['bought', 3]);
});

describe('where a continuation cannot work', () => {
  it('a question that the signature does not show is an error', async () => {
    const client = taskClient(await start({ sessions: false }));
    const errors = [await client.call('buy'), await client.finish('buyLater'), await client.call('delegate')];
    for (const { error } of errors) expect(error.message).toContain(MUST_SAY);
    expect(charges).toBe(3);
  });

  it.each([
    [{ task: 'optional' }, {}],
    [{}, { sessions: false }],
  ])('one that it shows stops the boot: %j, %j', async (options: any, mcp) => {
    class Asking {
      @Tool(options) ask(_elicitation: Elicitation) {}
    }
    expect(await bootError({ mcp, providers: [Asking] })).toContain(MUST_SAY);
  });
});

it('keeps the process alive when a question is awaited late, paused or never answered', async () => {
  const server = await startProcess('.build/test/apps/workload/main.js', {
    MCP_OPTIONS: JSON.stringify({ continuationTimeout: 20 }),
  });
  afterThisTest(() => server.stop());
  const client = stateless(server.url);
  const { requestState } = (await client.call('late')).result;
  await client.call('lateSuspended');
  await sleep(200);
  const round = { requestState, inputResponses: { first: accept({ word: 'alive' }) } };
  expect([(await client.call('late', {}, round)).text, server.output().trim()]).toEqual([
    'alive',
    server.url,
  ]);
});
