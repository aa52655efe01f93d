import { type ClientRequest, stringParam } from '../../core/client-request.js';
import type { CallMethods } from '../../core/methods/call.methods.js';
import type { Method } from '../../core/methods/methods.js';
import { invalidParams, invalidRequest } from '../../protocol/protocol-errors.js';
import { EMPTY_RESULT, LOG_LEVELS, type McpLogLevel } from '../../protocol/wire-types.js';
import type { Sessions } from './sessions.js';

function sessionIdOf({ sessionId, method }: ClientRequest): string {
  if (sessionId === undefined)
    throw invalidRequest(`${method} needs a session, and this request has none`, 200);
  return sessionId;
}

/** The methods that only the session era has. */
export function sessionMethods(sessions: Sessions, calls: CallMethods): [string, Method][] {
  const setLevel: Method = async ({ params, sessionId, exchange }) => {
    const level = params.level as McpLogLevel;
    if (!LOG_LEVELS.includes(level)) throw invalidParams(`"level" must be one of ${LOG_LEVELS.join(', ')}`);
    // Clients set a level as they connect, and would fail to if a server without sessions refused.
    if (sessionId !== undefined) await sessions.setLogLevel(sessionId, level, exchange);
    return EMPTY_RESULT;
  };
  const setSubscription =
    (isOn: boolean): Method =>
    async (request) => {
      const uri = stringParam(request.params, 'uri');
      if (!request.openSession) sessionIdOf(request);
      if (isOn) await calls.authorizeSubscription(request, uri);
      const sessionId = sessionIdOf(request);
      await sessions.setSubscription(sessionId, uri, isOn, request.exchange);
      return EMPTY_RESULT;
    };
  return [
    ['ping', async () => EMPTY_RESULT],
    ['logging/setLevel', setLevel],
    ['resources/subscribe', setSubscription(true)],
    ['resources/unsubscribe', setSubscription(false)],
  ];
}
