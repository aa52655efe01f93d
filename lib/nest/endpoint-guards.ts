import { ForbiddenException, type Type } from '@nestjs/common';
import { HEADERS_METADATA } from '@nestjs/common/constants.js';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { ExceptionsHandler } from '@nestjs/core/exceptions/exceptions-handler.js';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import { lastValueFrom, type Observable } from 'rxjs';
import { EndpointRefusal } from '../context/exchange.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { Chain, ChainSource, Enhancers } from './enhancers.js';
import type { MethodHost } from './method-host.js';

/** The enhancers of the endpoint's controller, for a request that does not take Nest's own way through them. */
export class EndpointGuards {
  /** Whether the app has anything that Nest would run for the endpoint. */
  readonly areAny: boolean;
  /** What `@Header()` sets. */
  readonly headers: readonly { name: string; value: string | (() => string) }[];

  private constructor(
    private readonly host: MethodHost,
    private readonly chain: ChainSource,
    private readonly enhancers: Enhancers,
    private readonly adapter: AbstractHttpAdapter,
  ) {
    this.headers = (Reflect.getMetadata(HEADERS_METADATA, host.method) ?? []) as EndpointGuards['headers'];
    this.areAny = typeof chain === 'function' || chain.guards.length + chain.interceptors.length > 0;
  }

  static async of(
    wrapper: InstanceWrapper,
    enhancers: Enhancers,
    adapter: AbstractHttpAdapter,
  ): Promise<EndpointGuards> {
    const classRef = wrapper.metatype as Type;
    const owner = classRef.prototype as { handle: MethodHost['method'] };
    const metadata = { declarations: [], parameters: new Map() };
    const host = {
      module: wrapper.host!,
      wrapper,
      instance: wrapper.instance as object,
      classRef,
      owner,
      methodName: 'handle',
      method: owner.handle,
      metadata,
    };
    return new EndpointGuards(host, await enhancers.prepare(host, []), enhancers, adapter);
  }

  /** Whether any may set headers once the controller's handler has returned. */
  get hasInterceptors(): boolean {
    return typeof this.chain === 'function' || this.chain.interceptors.length > 0;
  }

  get isThrottled(): boolean {
    return this.enhancers.throttling.isUsed;
  }

  /** Runs the guards without counting the request. `args` are the adapter's request, response and `next`. */
  async check(args: unknown[]): Promise<void> {
    const { parts, throttling } = this.enhancers;
    try {
      const { guards, instance } = await this.chainFor(args);
      if (
        !(await parts.guardsConsumer.tryActivate(
          guards,
          args,
          instance,
          throttling.uncounted(this.host.method),
          'http',
        ))
      )
        throw new ForbiddenException('Forbidden resource');
    } catch (error) {
      throw new EndpointRefusal({ error });
    }
  }

  /** Runs `serve` inside the interceptors that `endpointDecorators` have added. The global ones belong to the method. */
  async intercept<Result>(args: unknown[], serve: () => MaybePromise<Result>): Promise<Result> {
    const { instance, interceptors, globalInterceptorCount } = await this.chainFor(args);
    const own = interceptors.slice(globalInterceptorCount);
    if (own.length === 0) return serve();
    // An interceptor may set headers when the handler has returned, so they must not have been sent by then.
    let served: Promise<Result> | undefined;
    const next = async (): Promise<object> => {
      served = new Promise(setImmediate).then(serve);
      return {};
    };
    try {
      await lastValueFrom(
        (await this.enhancers.parts.interceptorsConsumer.intercept(
          own,
          args,
          instance,
          this.host.method,
          next,
          'http',
        )) as Observable<unknown>,
      );
    } catch (error) {
      if (!served) throw new EndpointRefusal({ error });
    }
    if (!served) throw new EndpointRefusal({ error: new ForbiddenException() });
    return served;
  }

  /** Lets the app's filters write the reply. */
  async refuse(error: unknown, args: unknown[]): Promise<void> {
    const handler = new ExceptionsHandler(this.adapter);
    handler.setCustomFilters((await this.chainFor(args)).filters as never);
    handler.next(error as Error, new ExecutionContextHost(args));
  }

  private chainFor([request]: unknown[]): MaybePromise<Chain> {
    return typeof this.chain === 'function' ? this.chain(request as object) : this.chain;
  }
}
