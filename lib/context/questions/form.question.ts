import { ToolCallException } from '../../protocol/exceptions.js';
import { LIMITS } from '../../protocol/limits.js';
import type { InputRequest } from '../../protocol/wire-types.js';
import { FormSchema } from '../../schema/form-schema.js';
import type { Call } from '../call.js';
import type { FormAnswer, FormOptions } from './question-types.js';
import type { Question } from './question.js';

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
