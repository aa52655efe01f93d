import type { Settings } from '../../options/settings.js';
import { McpErrorCode } from '../../protocol/exceptions.js';
import type { JsonObject } from '../../protocol/json.js';
import type { MaybePromise } from '../../protocol/maybe-promise.js';
import { ProtocolError } from '../../protocol/protocol-errors.js';
import type { Revision } from '../../protocol/revisions.js';
import type { Implementation, MethodResult } from '../../protocol/wire-types.js';
import type { ClientRequest } from '../client-request.js';
import type { CallMethods } from './call.methods.js';
import type { CompleteMethod } from './complete.method.js';
import type { ListMethod } from './list.method.js';

export type Method = (request: ClientRequest) => MaybePromise<MethodResult>;

/** The methods that both eras have. */
export function sharedMethods(
  lists: ListMethod,
  calls: CallMethods,
  completions: CompleteMethod,
): [string, Method][] {
  return [
    ['tools/list', (request) => lists.list('tool', request)],
    ['prompts/list', (request) => lists.list('prompt', request)],
    ['resources/list', (request) => lists.list('resource', request)],
    ['resources/templates/list', (request) => lists.list('resourceTemplate', request)],
    ['tools/call', (request) => calls.callTool(request)],
    ['prompts/get', (request) => calls.getPrompt(request)],
    ['resources/read', (request) => calls.readResource(request)],
    ['completion/complete', (request) => completions.complete(request)],
  ];
}

export function serverInfoOf(
  { serverName, serverVersion, title, icons, websiteUrl }: Settings,
  revision: Revision,
): Implementation {
  return {
    name: serverName,
    version: serverVersion,
    ...(revision.titles && { title }),
    ...(revision.icons && { icons, websiteUrl }),
  };
}

export function unsupportedVersion(
  requested: string,
  { protocolVersions: supported }: Settings,
): ProtocolError {
  const message = `Unsupported protocol version for this request. The server supports ${supported.join(', ')}; those before 2026-07-28 start with initialize`;
  return new ProtocolError(McpErrorCode.UnsupportedProtocolVersion, message, 400, {
    supported,
    requested: requested.slice(0, 100),
  });
}

/** Declared whether or not the server has any today, since `McpRegistry` may add some. */
export const SERVER_CAPABILITIES: JsonObject = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};
