import { readAnswer } from '../protocol/answers.js';
import type { InputRequest } from '../protocol/wire-types.js';
import { getOwn, type JsonObject } from '../utils/json.js';
import type { Memory } from './base.conversation.js';

/** The questions of one round, by key: enough to recognize their answers. */
export type Asked = Record<string, { slot: string; method: InputRequest['method'] }>;

/** A round that has ended with open questions. */
export class Pause {
  constructor(
    readonly requests: Record<string, InputRequest>,
    readonly asked: Asked,
    /** The method has asked to go on as a stored call. */
    readonly isHandOver = false,
  ) {}

  static of(
    questions: Iterable<[string, { request: InputRequest; slot: string }]>,
    isHandOver = false,
  ): Pause {
    const open = [...questions];
    return new Pause(
      Object.fromEntries(open.map(([key, { request }]) => [key, request])),
      Object.fromEntries(open.map(([key, { request, slot }]) => [key, { slot, method: request.method }])),
      isHandOver,
    );
  }
}

/** Takes the answers to what was asked into memory. Other keys are dropped. */
export function remember(memory: Memory, asked: Asked, responses: JsonObject): void {
  for (const [key, { slot, method }] of Object.entries(asked)) {
    const response = getOwn(responses, key);
    if (response != null) memory.answers[slot] = readAnswer(method, response);
  }
}
