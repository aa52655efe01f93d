import { type ClientFeature, requireFeatures } from '../protocol/client-features.js';
import { digest } from '../protocol/digest.js';
import { ToolCallException } from '../protocol/exceptions.js';
import type { JsonObject } from '../protocol/json.js';
import { LIMITS } from '../protocol/limits.js';
import { normalizeUri } from '../protocol/uri.js';
import type { InputRequest, Root, SamplingContent } from '../protocol/wire-types.js';
import { FormSchema } from '../schema/form-schema.js';
import { InputSchema } from '../schema/input-schema.js';
import type { Call } from './call.js';
import type {
  FormAnswer,
  FormOptions,
  InteractionRequest,
  SamplingAnswer,
  SamplingOptions,
  UrlAnswer,
  UrlOptions,
} from './question-types.js';

/** One thing to ask the client, whichever strategy carries it. */
export interface Question<Answer> {
  readonly features: ClientFeature[];
  /** What tells it from the call's other questions before it has a key. */
  readonly identity: InputRequest;
  request(key: string): InputRequest;
  resolve(key: string): Promise<Answer>;
}

const CONFIRMATION = { type: 'object', properties: {} };

export function formQuestion<Value>(
  call: Call,
  { message, schema = CONFIRMATION }: FormOptions<Value>,
): Question<FormAnswer<Value>> {
  const form = FormSchema.from(schema);
  const { revision } = call.client;
  if (form.isRich && revision.formElicitation && !revision.richForms) {
    throw new ToolCallException(
      `This form has a multiple choice, which a ${revision.version} client cannot show`,
    );
  }
  const requestedSchema = form.describe(revision);
  const worded = (text: string): InputRequest => ({
    method: 'elicitation/create',
    params: { ...(revision.urlElicitation && { mode: 'form' }), message: text, requestedSchema },
  });
  const identity = worded(message);
  return {
    features: ['elicitation'],
    identity,
    request: () => identity,
    async resolve(key) {
      for (let attempt = 1, request = identity; ; attempt++) {
        const { action, content } = await call.requireConversation().ask(key, request);
        if (action !== 'accept') return { action: action as 'decline' | 'cancel', accepted: false };
        const { value, problem } = await form.parse(content);
        if (!problem) return { action, accepted: true, content: value as Value };
        if (attempt === LIMITS.answerAttempts)
          throw new ToolCallException(`The user's answer is not valid:\n${problem}`);
        request = worded(
          `${message}\n\nPlease correct your answer (attempt ${attempt + 1} of ${LIMITS.answerAttempts}):\n${problem}`,
        );
      }
    },
  };
}

export function urlRequest(call: Call, message: string, url: string, elicitationId: string): InputRequest {
  if (!URL.canParse(url)) throw new TypeError('The url of an elicitation must be an absolute URL');
  const params = {
    mode: 'url',
    message,
    url: normalizeUri(url),
    ...(call.client.revision.elicitationIds && { elicitationId }),
  };
  return { method: 'elicitation/create', params };
}

export function urlQuestion(call: Call, { message, url, until }: UrlOptions): Question<UrlAnswer> {
  const conversation = call.requireConversation();
  const idOf = (key: string): string => digest(`${conversation.callId} ${key}`).slice(0, 32);
  const request = (key: string): InputRequest =>
    urlRequest(call, message, typeof url === 'function' ? url(idOf(key)) : url, idOf(key));
  return {
    features: ['elicitation.url'],
    identity: { method: 'elicitation/create', params: { mode: 'url', message } },
    request,
    async resolve(key) {
      const asked = request(key);
      const elicitationId = idOf(key);
      let { action } = await conversation.ask(key, asked);
      while (action === 'accept' && !(await (until?.(elicitationId) ?? true)))
        ({ action } = await conversation.awaitVisit(key, asked));
      return { action: action as UrlAnswer['action'], accepted: action === 'accept', elicitationId };
    },
  };
}

export function samplingQuestion(
  call: Call,
  { key: _key, prompt, messages = [], tools, includeContext, ...rest }: SamplingOptions,
): Question<SamplingAnswer> {
  const { revision, capabilities } = call.client;
  const turns = [...messages, ...(prompt === undefined ? [] : [{ role: 'user', content: prompt }])].flatMap(
    ({ role, content }) => {
      const blocks = typeof content === 'string' ? { type: 'text', text: content } : content;
      // Several blocks in one message came with tool use.
      return revision.samplingTools
        ? [{ role, content: blocks }]
        : [blocks].flat().map((block) => ({ role, content: block }));
    },
  );
  if (turns.length === 0) throw new TypeError('Sampling needs a prompt or messages');
  const types = turns.flatMap(({ content }) => [content].flat().map((block) => block.type));
  const usesTools = !!(tools ?? rest.toolChoice) || types.some((type) => type.startsWith('tool_'));
  if (types.includes('audio') && !revision.audio)
    throw new ToolCallException(`A ${revision.version} client cannot sample from sound`);
  if (usesTools && revision.samplingTools)
    checkToolResults(turns.map(({ content }) => [content].flat() as SamplingContent[]));
  const params = {
    ...rest,
    messages: turns,
    tools: tools?.map((tool) => ({ ...tool, inputSchema: InputSchema.from(tool.inputSchema).jsonSchema })),
    includeContext: revision.samplingTools && !capabilities.sampling?.context ? undefined : includeContext,
  };
  return plainQuestion(
    call,
    { method: 'sampling/createMessage', params },
    usesTools ? 'sampling.tools' : 'sampling',
    (answer) => {
      const blocks = [answer.content].flat() as SamplingContent[];
      return {
        ...answer,
        text: blocks.map((block) => (block.type === 'text' ? block.text : '')).join(''),
      } as SamplingAnswer;
    },
  );
}

function checkToolResults(turns: SamplingContent[][]): void {
  for (let index = 0; index <= turns.length; index++) {
    const uses = (turns[index - 1] ?? []).flatMap((block) => (block.type === 'tool_use' ? [block.id] : []));
    const results = (turns[index] ?? []).map((block) =>
      block.type === 'tool_result' ? block.toolUseId : undefined,
    );
    if (
      (uses.length > 0 || results.some(Boolean)) &&
      (results.length !== uses.length || !uses.every((id) => results.includes(id)))
    ) {
      throw new TypeError(
        'A message with tool_use blocks must be followed by one that holds a tool_result for each, and nothing else',
      );
    }
  }
}

export function rootsQuestion(call: Call): Question<Root[]> {
  return plainQuestion(call, { method: 'roots/list', params: {} }, 'roots', ({ roots }) => roots as Root[]);
}

function plainQuestion<Answer>(
  call: Call,
  request: InputRequest,
  feature: ClientFeature,
  read: (answer: JsonObject) => Answer,
): Question<Answer> {
  return {
    features: [feature],
    identity: request,
    request: () => request,
    resolve: async (key) => read(await call.requireConversation().ask(key, request)),
  };
}

/** The questions of a batch. Fails, before any is asked, if the client cannot take them all. */
export function batchQuestions(
  call: Call,
  requests: Record<string, InteractionRequest>,
): [string, Question<unknown>][] {
  const questions = Object.entries(requests).map(([key, request]): [string, Question<unknown>] => {
    if ('sampling' in request) return [key, samplingQuestion(call, request.sampling)];
    if ('roots' in request) return [key, rootsQuestion(call)];
    if (!request.elicitation)
      throw new TypeError(`"${key}" must be { elicitation }, { sampling } or { roots }`);
    return [
      key,
      'url' in request.elicitation
        ? urlQuestion(call, request.elicitation)
        : formQuestion(call, request.elicitation),
    ];
  });
  requireFeatures(
    call.client,
    questions.flatMap(([, question]) => question.features),
  );
  return questions;
}

/** A manual step's question, from the wire form that is all that later rounds have of it. */
export function storedQuestion(call: Call, request: InputRequest): Question<unknown> {
  const { method, params } = request;
  if (method === 'roots/list') return rootsQuestion(call);
  if (method === 'sampling/createMessage')
    return samplingQuestion(call, params as unknown as SamplingOptions);
  if (params.mode !== 'url')
    return formQuestion(call, {
      message: params.message as string,
      schema: params.requestedSchema as JsonObject,
    });
  return plainQuestion(call, request, 'elicitation.url', ({ action }) => ({
    action,
    accepted: action === 'accept',
  }));
}
