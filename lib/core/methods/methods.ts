import type { MethodResult } from '../../protocol/wire-types.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';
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
