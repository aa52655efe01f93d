import type { Settings } from '../options/settings.js';
import { invalidParams, isOutage } from '../protocol/protocol-errors.js';
import type { Access } from './access.js';
import type { ClientRequest } from './client-request.js';
import type { Definition, MethodDefinition } from './definition.js';
import type { GlobalVerdict } from './invoker.js';

/** Decides, once the global guards have judged a call, what they would have said of the endpoint. */
export class EndpointPolicy {
  constructor(
    private readonly settings: Settings,
    private readonly access: Access,
  ) {}

  /** `userBefore` is who the request's middleware had identified. */
  async admit(
    request: ClientRequest,
    definition: Definition | MethodDefinition,
    verdict: GlobalVerdict,
    userBefore: unknown,
  ): Promise<void> {
    const { exchange } = request;
    const endpoint = exchange.endpoint!;
    // With a filter, the definition may be hidden, and then its guards must not be heard from.
    const { filter } = this.settings;
    if (verdict.unauthorized && !filter) {
      if (!request.isFollowUp) endpoint.markCounted();
      throw verdict.unauthorized;
    }
    // Asking the endpoint's guards now would let a caller try credentials past the limit.
    if (verdict.isRateLimited && !verdict.hasIdentified) {
      if (filter) throw invalidParams('Not found');
      return endpoint.admit();
    }
    // A guard that reads the endpoint's variables does not find them on a route's request.
    if ((exchange.pathParams && verdict.hasReadUrl !== undefined) || this.mayDiffer(verdict, definition))
      await endpoint.run();
    if (request.identify) await this.identify(request, userBefore);
    if (definition.kind !== 'method' && !(await (this.access.visibilityFor(exchange)?.(definition) ?? true)))
      throw invalidParams('Not found');
    endpoint.admit();
  }

  private mayDiffer(
    { isDenied, hasIdentified, hasReadUrl, hasReadMethod }: GlobalVerdict,
    { invoker }: Definition | MethodDefinition,
  ): boolean {
    // A denial has kept the later guards from running, and the app's callbacks may count on what those do.
    if (isDenied) return !hasIdentified || !!(this.settings.filter ?? this.settings.principal);
    return !!hasReadUrl || (!hasIdentified && (!!hasReadMethod || invoker.hasOwnMetadata));
  }

  private async identify({ exchange, identify }: ClientRequest, userBefore: unknown): Promise<void> {
    try {
      await identify!();
    } catch (error) {
      if (isOutage(error)) throw error;
      // A guard may identify callers only for some handlers, and what is stored belongs to whom the endpoint knows.
      const { user } = exchange.request;
      exchange.request.user = userBefore;
      await exchange.endpoint!.run();
      await identify!();
      exchange.request.user = user ?? exchange.request.user;
    }
  }
}
