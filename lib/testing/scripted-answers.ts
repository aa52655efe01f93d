import { TASKS_EXTENSION } from '../protocol/client-features.js';
import type { ClientCapabilities, JsonSchema } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import type { McpTestClientOptions, ReceivedMessage, Script } from './test-types.js';

/** Plays the user and the model. */
export class ScriptedAnswers {
  readonly questions: ReceivedMessage[] = [];

  constructor(private readonly options: McpTestClientOptions) {}

  get capabilities(): ClientCapabilities {
    const { elicitation, sampling, roots, tasks, apps, capabilities } = this.options;
    return {
      elicitation: elicitation && { form: {}, url: {} },
      sampling: sampling && { tools: {} },
      roots: roots && {},
      extensions:
        tasks || apps
          ? {
              ...(tasks && { [TASKS_EXTENSION]: {} }),
              ...(apps && { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } }),
            }
          : undefined,
      ...capabilities,
    };
  }

  async answerAll(inputRequests: unknown = {}): Promise<JsonObject> {
    const responses: JsonObject = {};
    for (const [key, question] of Object.entries(inputRequests as Record<string, ReceivedMessage>))
      responses[key] = await this.answer(question);
    return responses;
  }

  async answer({ method, params }: ReceivedMessage): Promise<JsonObject> {
    const question = { method, params };
    const turn = this.questions.filter((earlier) => earlier.method === method).length;
    this.questions.push(question);
    if (method === 'roots/list') return { roots: this.options.roots };
    if (method === 'elicitation/create') {
      const answer = await play(this.options.elicitation, turn, question);
      if (typeof answer === 'string') return { action: answer };
      // Taken as a form's content, `{ action: 'decline' }` would accept.
      const fields = (params.requestedSchema as JsonSchema | undefined)?.properties ?? {};
      return 'action' in answer && !Object.hasOwn(fields, 'action')
        ? answer
        : { action: 'accept', content: answer };
    }
    const answer = await play(this.options.sampling, turn, question);
    return {
      role: 'assistant',
      model: 'scripted',
      ...(typeof answer === 'string' ? { content: { type: 'text', text: answer } } : answer),
    };
  }
}

async function play<Answer>(
  script: Script<Answer> | undefined,
  turn: number,
  { method, params }: ReceivedMessage,
): Promise<Answer> {
  const answer = typeof script === 'function' ? await script(params) : script?.[turn];
  if (answer === undefined)
    throw new Error(
      `The test has no answer for ${method} number ${turn + 1}: ${JSON.stringify(params.message ?? params.messages)}`,
    );
  return answer;
}
