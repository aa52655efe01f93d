import { describe, expect, it } from '@jest/globals';
import { Controller, Param, Post } from '@nestjs/common';
import * as v from 'class-validator';
import {
  Elicitation,
  ElicitationCompletion,
  McpInteractions,
  McpProperty,
  Roots,
  Sampling,
  Tool,
  ToolArg,
  UrlElicitationRequiredException,
  WrapBusinessError,
} from 'nest-mcp-server';
import { z } from 'zod';
import { startApp, until } from './support/app.js';
import { accept, connect, modelSays } from './support/clients.js';
import { post, session, stateless } from './support/wire.js';

class ProfileDto {
  @McpProperty({ title: 'Name' }) @v.Length(2, 20) @v.Matches(/^[A-Z]/) name: string;
  @v.IsOptional() @v.IsEmail() email?: string;
  @v.IsOptional() @v.IsDate() arrives?: Date;
  @v.IsInt() @v.Min(18) age: number = 30;
  @v.IsOptional() @v.IsNumber() budget?: number;
  @v.IsBoolean() insured: boolean = false;
  @McpProperty({ enum: ['s', 'l'], enumTitles: { s: 'Small', l: 'Large' }, default: 's' }) size: string;
  @McpProperty({
    type: [String],
    enum: ['gps', 'seat'],
    enumTitles: { gps: 'GPS', seat: 'Child seat' },
    required: false,
  })
  extras: string[];
}

const WORD = z.object({ word: z.string().min(2) });

@Controller()
@WrapBusinessError()
class Tools {
  runs = 0;
  steps = 0;
  paid = new Set<string>();

  constructor(private readonly completion: ElicitationCompletion) {}

  @Tool() async profile(elicitation: Elicitation) {
    const answer = await elicitation.form({ message: 'Who are you?', schema: ProfileDto });
    return {
      ...answer,
      isDto: answer.content instanceof ProfileDto,
      isDate: answer.content?.arrives instanceof Date,
    };
  }

  @Tool() async chain(
    elicitation: Elicitation,
    sampling: Sampling,
    roots: Roots,
    interactions: McpInteractions,
  ) {
    this.runs++;
    const held = await interactions.once('hold', async () => ({
      step: ++this.steps,
      callId: interactions.callId,
    }));
    const { content } = await elicitation.form({ message: 'A word?', schema: WORD });
    const { text } = await sampling.createMessage({ prompt: `Rhyme ${content.word}`, maxTokens: 5 });
    return [held.step, held.callId === interactions.callId, text, (await roots.list())[0].uri];
  }

  @Tool() async loop(elicitation: Elicitation) {
    const words: string[] = [];
    while (words.length < 3)
      words.push((await elicitation.form({ key: 'word', message: 'A word?', schema: WORD })).content.word);
    return words;
  }

  @Tool() async batch(interactions: McpInteractions) {
    const { who, poem, dirs } = await interactions.all({
      who: { elicitation: { message: 'A word?', schema: WORD } },
      poem: { sampling: { prompt: 'A poem', maxTokens: 5 } },
      dirs: { roots: {} },
    });
    return [who.content.word, poem.text, dirs.length];
  }

  @Tool() async agent(sampling: Sampling) {
    const tools = [{ name: 'lookup', inputSchema: WORD }];
    const first = await sampling.createMessage({ prompt: 'Look it up', maxTokens: 5, tools });
    const [use] = [first.content].flat() as any;
    const result = {
      type: 'tool_result' as const,
      toolUseId: use.id,
      content: [{ type: 'text', text: `found ${use.input.word}` }],
    };
    const messages = [
      { role: 'user', content: 'Look it up' },
      { role: 'assistant', content: first.content },
      { role: 'user', content: [result] },
    ] as any;
    return (await sampling.createMessage({ messages, maxTokens: 5, tools })).text;
  }

  @Tool() manual(elicitation: Elicitation) {
    this.runs++;
    const answers = elicitation.inputResponses();
    const heard = `${elicitation.requestState() ?? ''}${answers.isEmpty() ? '' : answers.getElicitationResponse('word').content.word}`;
    if (heard.length < 4)
      throw elicitation.inputRequired({
        requests: { word: { elicitation: { message: 'A word?', schema: WORD } } },
        state: heard,
      });
    return `${heard} ${elicitation.isServerInitiatedRequestSupported()}`;
  }

  @Tool() async pay(elicitation: Elicitation) {
    const { action } = await elicitation.url({
      message: 'Pay',
      url: (id) => `https://pay.example/${id}`,
      until: (id) => this.paid.has(id),
    });
    return action;
  }

  @Tool() linked() {
    if (!this.paid.has('link-1'))
      throw new UrlElicitationRequiredException({
        message: 'Link',
        url: 'https://link.example/1',
        elicitationId: 'link-1',
      });
    return 'linked';
  }

  @Tool() async nested(elicitation: Elicitation) {
    await elicitation.form({ message: 'Where?', schema: z.object({ place: WORD }) });
  }

  @Tool({ requires: ['sampling.tools', 'roots'] }) demanding(@ToolArg('n', { required: false }) _n: number) {
    return ++this.runs;
  }

  @Post('paid/:id') async callback(@Param('id') id: string) {
    this.paid.add(id);
    await this.completion.send(id);
  }
}

const start = async (mcp = {}) => {
  const started = await startApp({ controllers: [Tools], mcp });
  return { ...started, tools: started.app.get(Tools) };
};
const inTurn = (...answers) => {
  const asked: any[] = [];
  return Object.assign((params) => (asked.push(params), answers.shift()), { asked });
};
const words = (...list) => inTurn(...list.map((word) => accept({ word })));
const roots = () => ({ roots: [{ uri: 'file:///work', name: 'work' }] });

describe.each([
  ['stateless', 'replay'],
  ['stateless', 'continuation'],
  ['session', 'replay'],
  ['sdk 1.x', 'replay'],
])('one method body, for the %s client under %s', (kind, mrtrMode) => {
  const isReplayed = kind === 'stateless' && mrtrMode === 'replay';

  it('shows every kind of field, and gets a DTO', async () => {
    const elicit = inTurn(
      accept({
        name: 'Ann',
        email: '',
        arrives: '2027-05-01T10:00:00Z',
        budget: '9.5',
        extras: ['gps'],
        unknown: 1,
      }),
    );
    const client = await connect(kind, (await start({ mrtrMode })).url, { elicit });
    expect(JSON.parse(await client.text('profile'))).toEqual({
      action: 'accept',
      accepted: true,
      isDto: true,
      isDate: true,
      content: {
        name: 'Ann',
        arrives: '2027-05-01T10:00:00.000Z',
        age: 30,
        budget: 9.5,
        insured: false,
        size: 's',
        extras: ['gps'],
      },
    });
    expect(elicit.asked[0].requestedSchema).toEqual({
      type: 'object',
      required: ['name'],
      properties: {
        name: { type: 'string', title: 'Name', minLength: 2, maxLength: 20 },
        email: { type: 'string', format: 'email' },
        arrives: { type: 'string', format: 'date-time' },
        age: { type: 'integer', minimum: 18, default: 30 },
        budget: { type: 'number' },
        insured: { type: 'boolean', default: false },
        size: {
          type: 'string',
          oneOf: [
            { const: 's', title: 'Small' },
            { const: 'l', title: 'Large' },
          ],
          default: 's',
        },
        extras: {
          type: 'array',
          items: {
            anyOf: [
              { const: 'gps', title: 'GPS' },
              { const: 'seat', title: 'Child seat' },
            ],
          },
        },
      },
    });
  });

  it.each(['decline', 'cancel'])('hears a %s, without content', async (action) => {
    const client = await connect(kind, (await start({ mrtrMode })).url, {
      elicit: () => ({ action, content: { name: 'Ann' } }),
    });
    expect(JSON.parse(await client.text('profile'))).toEqual({
      action,
      accepted: false,
      isDto: false,
      isDate: false,
    });
  });

  it('sends an invalid answer back, three times at most', async () => {
    const { url } = await start({ mrtrMode });
    const elicit = inTurn(accept({ name: 'ann' }), accept({ name: 'Ann' }));
    expect(await (await connect(kind, url, { elicit })).text('profile')).toContain('"name":"Ann"');
    expect(elicit.asked[1].message).toMatch(/^Who are you\?[^]*name must match/);
    const stubborn = await connect(kind, url, { elicit: () => accept({ name: 'Ann', size: 'xl' }) });
    expect(await stubborn.call('profile')).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('size: must be one of "s", "l"') }],
    });
  });

  it('asks the user, the model and for roots in turn, and runs once() once', async () => {
    const { url, tools } = await start({ mrtrMode });
    const client = await connect(kind, url, {
      elicit: words('cat'),
      sample: ({ messages }) => modelSays(`${messages[0].content.text}: hat`),
      roots,
    });
    expect(await client.text('chain')).toBe('[1,true,"Rhyme cat: hat","file:///work"]');
    expect([tools.runs, tools.steps]).toEqual([isReplayed ? 4 : 1, 1]);
  });

  it('gets a new answer each time a loop asks the same question', async () => {
    const client = await connect(kind, (await start({ mrtrMode })).url, { elicit: words('aa', 'bb', 'cc') });
    expect(await client.text('loop')).toBe('["aa","bb","cc"]');
  });

  it('asks a batch', async () => {
    const { url } = await start({ mrtrMode, maxRounds: 1 });
    expect(
      await (
        await connect(kind, url, { elicit: words('me'), sample: () => modelSays('verse'), roots })
      ).text('batch'),
    ).toBe('["me","verse",1]');
  });

  it('samples with tools', async () => {
    const sample = ({ messages, tools }) =>
      messages.length === 1
        ? {
            role: 'assistant',
            model: 'm',
            stopReason: 'toolUse',
            content: [
              {
                type: 'tool_use',
                id: 'u1',
                name: tools[0].name,
                input: { word: tools[0].inputSchema.required[0] },
              },
            ],
          }
        : modelSays(messages[2].content[0].content[0].text);
    expect(await (await connect(kind, (await start({ mrtrMode })).url, { sample })).text('agent')).toBe(
      'found word',
    );
  });

  it('drives its own rounds in the manual style', async () => {
    const { url, tools } = await start({ mrtrMode });
    expect(await (await connect(kind, url, { elicit: words('aa', 'x', 'bb') })).text('manual')).toBe(
      `aabb ${kind !== 'stateless'}`,
    );
    expect(tools.runs).toBe(3);
  });

  it('waits until the user has finished on a page', async () => {
    const { url, origin } = await start({ mrtrMode });
    const pages: string[] = [];
    const pay = () => post(`${origin}/paid/${pages[0].split('/').at(-1)}`, {});
    const elicit = async (params) => {
      pages.push(params.url);
      if (kind !== 'stateless') setTimeout(pay, 50);
      else if (pages.length === 3) await pay();
      return { action: 'accept' };
    };
    const client = await connect(kind, url, { elicit });
    expect(await client.text('pay')).toBe('accept');
    expect([pages.length, new Set(pages).size]).toEqual([kind === 'stateless' ? 3 : 1, 1]);
    expect(client.notifications.map(({ method }) => method)).toEqual(
      kind === 'stateless' ? [] : ['notifications/elicitation/complete'],
    );
    expect(await (await connect(kind, url, { elicit: () => ({ action: 'decline' }) })).text('pay')).toBe(
      'decline',
    );
  });

  it('ends a method that never stops asking', async () => {
    const client = await connect(kind, (await start({ mrtrMode, maxRounds: 2 })).url, {
      elicit: () => accept({ word: 'aa' }),
    });
    await expect(client.call('loop')).rejects.toMatchObject({
      code: -32603,
      message: expect.stringContaining('loop did not stop asking'),
    });
  });
});

describe('a client that lacks a capability', () => {
  it('gets -32021 when stateless', async () => {
    const { url, tools } = await start();
    const client = stateless(url, { capabilities: { sampling: {}, elicitation: { url: {} } } });
    const required = async (name) => {
      const { status, error } = await client.call(name);
      return [status, error.code, error.data.requiredCapabilities];
    };
    expect(await required('profile')).toEqual([400, -32021, { elicitation: { form: {} } }]);
    expect(await required('batch')).toEqual([400, -32021, { elicitation: { form: {} }, roots: {} }]);
    expect(await required('agent')).toEqual([400, -32021, { sampling: { tools: {} } }]);
    expect(await required('demanding')).toEqual([400, -32021, { sampling: { tools: {} }, roots: {} }]);
    expect(tools.runs).toBe(0);
    expect(
      (await stateless(url, { capabilities: { elicitation: {} } }).call('linked')).error.data
        .requiredCapabilities,
    ).toEqual({ elicitation: { url: {} } });
  });

  it.each([
    ['2025-11-25', {}, 'profile', 'needs elicitation'],
    ['2025-03-26', undefined, 'loop', 'needs elicitation'],
    ['2025-06-18', undefined, 'pay', 'needs elicitation.url'],
    ['2025-06-18', undefined, 'linked', 'needs elicitation.url'],
    ['2025-06-18', undefined, 'agent', 'needs sampling.tools'],
    ['2025-06-18', undefined, 'profile', 'multiple choice'],
  ])(
    'gets a tool error in a %s session, and no question: case %#',
    async (version, capabilities, name, text) => {
      const reply = await (await session((await start()).url, { version, capabilities })).call(name);
      expect(reply).toMatchObject({
        status: 200,
        text: expect.stringContaining(text),
        result: { isError: true },
      });
      expect(reply.messages).toHaveLength(1);
    },
  );
});

describe('questions in a session', () => {
  it('time out, and the client is told to close its dialog', async () => {
    const { messages, text } = await (
      await session((await start({ answerTimeout: 50 })).url)
    ).call('profile');
    expect(messages[1]).toMatchObject({
      method: 'notifications/cancelled',
      params: { requestId: messages[0].id },
    });
    expect(text).toBe('The client did not answer within 50 ms');
  });

  it('take an answer only from their own session, and report a refusal', async () => {
    const { url } = await start();
    const [client, stranger] = [await session(url), await session(url)];
    const stream = await client.stream('tools/call', { name: 'profile' });
    const question = await stream.next();
    expect((await stranger.answer(question, accept({ name: 'Eve' }))).status).toBe(202);
    await client.post({ jsonrpc: '2.0', id: question.id, error: { code: -1, message: 'No window' } });
    expect((await stream.next()).result.content[0].text).toBe(
      'The client refused elicitation/create: No window',
    );
  });

  it.each(['cancel', 'disconnect'])('end at a %s, which frees the session', async (how) => {
    const { url } = await start({ maxSessions: 1 });
    const client = await session(url);
    const stream = await client.stream('tools/call', { name: 'profile' }, { id: 1 });
    await stream.next();
    expect((await session(url)).welcome.status).toBe(503);
    await (how === 'cancel' ? client.notify('notifications/cancelled', { requestId: 1 }) : stream.close());
    await until(async () => (await session(url)).welcome.status === 200);
  });
});

describe('UrlElicitationRequiredException', () => {
  it('is -32042 in a session, whose client alone hears of the completion, once', async () => {
    const { url, origin } = await start();
    const [client, other] = [await session(url), await session(url)];
    const streams = [await client.listen(), await other.listen()];
    expect((await client.call('linked')).error).toMatchObject({
      code: -32042,
      data: { elicitations: [{ mode: 'url', elicitationId: 'link-1', url: 'https://link.example/1' }] },
    });
    for (const id of ['link-1', 'link-1', 'unknown']) await post(`${origin}/paid/${id}`, {});
    expect((await client.call('linked')).text).toBe('linked');
    await Promise.all([client.end(), other.end()]);
    expect([await streams[0].next(), await streams[0].next(), await streams[1].next()]).toEqual([
      { jsonrpc: '2.0', method: 'notifications/elicitation/complete', params: { elicitationId: 'link-1' } },
      undefined,
      undefined,
    ]);
  });

  it.each(['replay', 'continuation'])('is input_required when stateless, under %s', async (mrtrMode) => {
    const { url, tools } = await start({ mrtrMode });
    expect(
      await (await connect('stateless', url, { elicit: () => ({ action: 'decline' }) })).text('linked'),
    ).toBe('The user declined to open the page');
    let visits = 0;
    const elicit = () => (++visits === 2 && tools.paid.add('link-1'), { action: 'accept' });
    expect([await (await connect('stateless', url, { elicit })).text('linked'), visits]).toEqual([
      'linked',
      2,
    ]);
  });
});

it('names the field that a form cannot show', async () => {
  expect((await stateless((await start()).url).call('nested')).text).toContain('A form cannot show "place"');
});
