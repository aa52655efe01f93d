import { normalizeUri } from '../../protocol/uri.js';
import type { InputRequest } from '../../protocol/wire-types.js';
import { digest } from '../../utils/digest.js';
import type { Call } from '../call.js';
import type { UrlAnswer, UrlOptions } from './question-types.js';
import type { Question } from './question.js';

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
