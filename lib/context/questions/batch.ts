import { requireFeatures } from '../../protocol/client-features.js';
import type { InputRequest } from '../../protocol/wire-types.js';
import type { JsonObject } from '../../utils/json.js';
import type { Call } from '../call.js';
import { formQuestion } from './form.question.js';
import type { InteractionRequest, SamplingOptions } from './question-types.js';
import { plainQuestion, type Question } from './question.js';
import { rootsQuestion } from './roots.question.js';
import { samplingQuestion } from './sampling.question.js';
import { urlQuestion } from './url.question.js';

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
