import { type ClientRequest, stringParam } from '../../core/client-request.js';
import type { Method } from '../../core/dispatcher.js';
import type { CallMethods } from '../../core/methods/call.methods.js';
import { McpErrorCode } from '../../protocol/exceptions.js';
import { invalidParams, ProtocolError } from '../../protocol/protocol-errors.js';
import { readUri } from '../../protocol/uri.js';
import { LOG_LEVELS, type McpLogLevel } from '../../protocol/wire-types.js';
import type { Sessions } from './sessions.js';

function sessionIdOf({ sessionId, method }: ClientRequest): string {
  if (sessionId === undefined)
    throw new ProtocolError(
      McpErrorCode.InvalidRequest,
      `${method} needs a session, and this request has none`,
    );
  return sessionId;
}

/** The methods that only the session era has. */
export function sessionMethods(sessions: Sessions, calls: CallMethods): [string, Method][] {
  const setLevel: Method = async ({ params, sessionId, exchange }) => {
    const level = params.level as McpLogLevel;
    if (!LOG_LEVELS.includes(level)) throw invalidParams(`"level" must be one of ${LOG_LEVELS.join(', ')}`);
    // Clients set a level as they connect, and would fail to if a server without sessions refused.
    if (sessionId !== undefined) await sessions.setLogLevel(sessionId, level, exchange);
    return {};
  };
  const setSubscription =
    (isOn: boolean): Method =>
    async (request) => {
      const uri = stringParam(request.params, 'uri');
      readUri(uri);
      if (!request.identify) sessionIdOf(request);
      if (isOn) await calls.authorizeSubscription(request, uri);
      const sessionId = sessionIdOf(request);
      await sessions.setSubscription(sessionId, uri, isOn, request.exchange);
      return {};
    };
  return [
    ['ping', async () => ({})],
    ['logging/setLevel', setLevel],
    ['resources/subscribe', setSubscription(true)],
    ['resources/unsubscribe', setSubscription(false)],
  ];
}
