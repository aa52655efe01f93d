import type { ServerResponse } from 'node:http';
import { type EndpointCheck, EndpointRefusal } from '../../context/exchange.js';
import type { EndpointGuards } from '../../nest/endpoint-guards.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';
import type { RouteArguments } from './platforms/platform.js';

/**
 * `deferred`: the guards of the definition stand in for the endpoint's. `uncounted`: the endpoint's guards run first,
 * without the rate limit and the global interceptors. `nest`: the request takes Nest's own pass over the endpoint.
 */
export type CheckMode = 'deferred' | 'uncounted' | 'nest';

/** Set on a request that is on its way through Nest's pass, for the controller to call. */
export const RESUME: unique symbol = Symbol('resume');

/** One request's way through the endpoint's enhancers. */
export class HttpEndpointCheck implements EndpointCheck {
  isDeferred: boolean;
  needsCounting: boolean;
  hasLetIn = false;
  private verdict: Promise<void> | undefined = undefined;

  constructor(
    private readonly mode: CheckMode,
    private readonly guards: EndpointGuards,
    private readonly args: RouteArguments,
    private readonly response: ServerResponse,
    private readonly nestPass: () => unknown,
    /** Then a definition may be hidden, and its refusal must be that of a missing one to the last header. */
    private readonly hasFilter: boolean,
  ) {
    this.isDeferred = mode === 'deferred';
    this.needsCounting = guards.isThrottled;
  }

  async protect<Result>(serve: () => MaybePromise<Result>): Promise<Result> {
    if (this.mode === 'nest') return this.behindNestPass(serve);
    const undo = this.snapshot();
    try {
      if (this.mode === 'uncounted') await this.run().then(() => this.admit());
      const result = await (this.isDeferred ? serve() : this.guards.intercept(this.args, serve));
      if (this.isSettled) return result;
    } catch (error) {
      const isFinal =
        error instanceof EndpointRefusal && this.isDeferred
          ? !this.hasFilter && !this.needsCounting
          : this.isSettled;
      if (isFinal || this.response.headersSent) throw error;
    }
    // Nothing but guards has run.
    undo();
    return this.behindNestPass(serve);
  }

  run(): Promise<void> {
    return (this.verdict ??= this.guards.check(this.args));
  }

  admit(): void {
    this.isDeferred = false;
    this.hasLetIn = true;
  }

  markCounted(): void {
    this.needsCounting = false;
  }

  private get isSettled(): boolean {
    return !this.isDeferred && !this.needsCounting;
  }

  private behindNestPass<Result>(serve: () => MaybePromise<Result>): Promise<Result> {
    this.isDeferred = this.needsCounting = this.hasLetIn = false;
    return new Promise((resolve, reject) => {
      Object.assign(this.args[0], {
        [RESUME]: () => {
          this.hasLetIn = true;
          return () => resolve((async () => serve())());
        },
      });
      // A guard, a filter or an interceptor has written the reply.
      const end = (): void => void (this.hasLetIn || reject(new EndpointRefusal()));
      Promise.resolve(this.nestPass()).then(end, reject);
    });
  }

  /** Returns what takes back all that a definition's guards leave, which would tell a hidden one from a missing one. */
  private snapshot(): () => void {
    const {
      response,
      args: [request],
    } = this;
    const { user } = request;
    const headers = response.getHeaders();
    return () => {
      if (request.user !== user) request.user = user;
      for (const name of response.getHeaderNames()) {
        if (headers[name] === undefined) response.removeHeader(name);
        else response.setHeader(name, headers[name]);
      }
    };
  }
}
