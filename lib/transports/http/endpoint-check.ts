import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { EndpointCheck } from '../../context/exchange.js';
import type { EndpointGuards } from '../../nest/endpoint-guards.js';
import type { RouteArguments } from './platforms/platform.js';

/** One request's way past Nest's own pass over the endpoint. */
export class HttpEndpointCheck implements EndpointCheck {
  readonly isThrottled: boolean;
  private isAdmitted: boolean;
  private isCounted = false;
  private verdict: Promise<void> | undefined = undefined;
  private readonly user: unknown;
  private readonly headers: OutgoingHttpHeaders;

  constructor(
    private readonly guards: EndpointGuards,
    readonly isDeferred: boolean,
    private readonly args: RouteArguments,
    private readonly response: ServerResponse,
  ) {
    this.isThrottled = guards.isThrottled;
    this.isAdmitted = !isDeferred;
    this.user = args[0].user;
    this.headers = response.getHeaders();
  }

  /** Whether the reply stands. If not, nothing but guards has run. */
  get isSettled(): boolean {
    return this.isAdmitted && (this.isCounted || !this.isThrottled);
  }

  run(): Promise<void> {
    return (this.verdict ??= this.guards.check(this.args));
  }

  admit(): void {
    this.isAdmitted = true;
  }

  markCounted(): void {
    this.isCounted = true;
  }

  /** Takes back what a definition's guards have left, which would tell a hidden one from a missing one. */
  undo(): void {
    const { response, headers } = this;
    if (this.args[0].user !== this.user) this.args[0].user = this.user;
    for (const name of response.getHeaderNames()) {
      if (headers[name] === undefined) response.removeHeader(name);
      else response.setHeader(name, headers[name]);
    }
  }
}
