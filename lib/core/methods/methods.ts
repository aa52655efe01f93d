import type { Method } from '../dispatcher.js';
import type { CallMethods } from './call.methods.js';
import type { CompleteMethod } from './complete.method.js';
import type { ListMethod } from './list.method.js';

/** The methods that every revision has. */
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

/** Those that name a definition, whose guards then stand in for the endpoint's. */
export const DEFINITION_METHODS: ReadonlySet<string> = new Set([
  'tools/call',
  'prompts/get',
  'resources/read',
  'completion/complete',
  'resources/subscribe',
]);
