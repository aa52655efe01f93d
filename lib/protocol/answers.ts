import { isJsonObject, type JsonObject } from '../utils/json.js';
import { invalidParams } from './protocol-errors.js';
import type { InputRequest } from './wire-types.js';

type Method = InputRequest['method'];

const ACTIONS: readonly unknown[] = ['accept', 'decline', 'cancel'];

const isBlock = (block: unknown): boolean =>
  isJsonObject(block) &&
  typeof block.type === 'string' &&
  (block.type !== 'text' || typeof block.text === 'string');

const READERS: Readonly<Record<Method, (answer: JsonObject) => JsonObject | undefined>> = {
  'elicitation/create': ({ action, content }) =>
    ACTIONS.includes(action) ? { action, content: action === 'accept' ? content : undefined } : undefined,
  'sampling/createMessage': ({ role, content, model, stopReason }) =>
    (role === 'assistant' || role === 'user') && [content].flat().every(isBlock)
      ? {
          role,
          content,
          model: typeof model === 'string' ? model : '',
          stopReason: typeof stopReason === 'string' ? stopReason : undefined,
        }
      : undefined,
  'roots/list': ({ roots }) =>
    Array.isArray(roots) && roots.every((root) => isJsonObject(root) && typeof root.uri === 'string')
      ? {
          roots: roots.map(({ uri, name }: JsonObject) =>
            typeof name === 'string' ? { uri, name } : { uri },
          ),
        }
      : undefined,
};

/** The known fields of a client's answer. */
export function readAnswer(method: Method, answer: unknown): JsonObject {
  const known = isJsonObject(answer) ? READERS[method](answer) : undefined;
  if (!known) throw invalidParams(`The client's answer is not a valid result of ${method}`);
  return known;
}
