import { hasOwnMetadata } from '../nest/own-metadata.js';
import type { Settings } from '../options/settings.js';
import type { Incoming } from '../protocol/messages.js';
import { invalidParams, isOutage } from '../protocol/protocol-errors.js';
import type { Access } from './access.js';
import type { ClientRequest } from './client-request.js';
import type { Definition } from './definition.js';
import type { GlobalVerdict } from './invoker.js';

/** What an endpoint's guards need to know of a message before they run. */
export type MessageScope = 'definition' | 'follow-up' | 'endpoint';

const DEFINITION_METHODS = new Set([
  'tools/call',
  'prompts/get',
  'resources/read',
  'completion/complete',
  'resources/subscribe',
]);
const FOLLOW_UP_METHODS = new Set(['notifications/cancelled', 'tasks/get', 'tasks/update', 'tasks/cancel']);

export function scopeOf(message: Incoming | Incoming[]): MessageScope {
  if (Array.isArray(message) || message.type === 'malformed') return 'endpoint';
  if (message.type === 'response' || FOLLOW_UP_METHODS.has(message.method)) return 'follow-up';
  return message.type === 'request' && DEFINITION_METHODS.has(message.method) ? 'definition' : 'endpoint';
}

/** Decides, once the global guards have judged a call, what they would have said of the endpoint. */
export class EndpointPolicy {
  constructor(
    private readonly settings: Settings,
    private readonly access: Access,
  ) {}

  /** `userBefore` is who the request's middleware had identified. */
  async admit(
    request: ClientRequest,
    definition: Definition,
    verdict: GlobalVerdict,
    userBefore: unknown,
  ): Promise<void> {
    const { exchange } = request;
    const endpoint = exchange.endpoint!;
    // With a filter, the definition may be hidden, and then its guards must not be heard from.
    if (verdict.unauthorized && !this.settings.filter) throw verdict.unauthorized;
    if (this.mayDiffer(verdict, definition)) await endpoint.run();
    if (request.openSession) await this.openSession(request, userBefore);
    if (!(await (this.access.visibilityFor(exchange)?.(definition) ?? true)))
      throw invalidParams('Not found');
    endpoint.admit();
  }

  private mayDiffer(
    { isDenied, hasIdentified, hasReadUrl, hasReadMethod }: GlobalVerdict,
    { invoker }: Definition,
  ): boolean {
    // A denial has kept the later guards from running, and the app's callbacks may count on what those do.
    if (isDenied) return !hasIdentified || !!(this.settings.filter ?? this.settings.principal);
    return !!hasReadUrl || (!hasIdentified && (!!hasReadMethod || hasOwnMetadata(invoker.host)));
  }

  private async openSession({ exchange, openSession }: ClientRequest, userBefore: unknown): Promise<void> {
    try {
      await openSession!();
    } catch (error) {
      if (isOutage(error)) throw error;
      // A guard may identify callers only for some handlers, and the session belongs to whom the endpoint knows.
      const { user } = exchange.request;
      exchange.request.user = userBefore;
      await exchange.endpoint!.run();
      await openSession!();
      exchange.request.user = user ?? exchange.request.user;
    }
  }
}
