import type { ClientFeature } from '../../protocol/client-features.js';
import type { InputRequest } from '../../protocol/wire-types.js';
import type { JsonObject } from '../../utils/json.js';
import type { Call } from '../call.js';

/** One thing to ask the client, whichever strategy carries it. */
export interface Question<Answer> {
  readonly features: ClientFeature[];
  /** What tells it from the call's other questions before it has a key. */
  readonly identity: InputRequest;
  request(key: string): InputRequest;
  resolve(key: string): Promise<Answer>;
}

export function plainQuestion<Answer>(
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
