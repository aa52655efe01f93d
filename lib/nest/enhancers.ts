import type { ArgumentsHost, CanActivate, NestInterceptor, PipeTransform, Type } from '@nestjs/common';
import {
  EXCEPTION_FILTERS_METADATA,
  GUARDS_METADATA,
  INTERCEPTORS_METADATA,
  PIPES_METADATA,
} from '@nestjs/common/constants.js';
import {
  type ApplicationConfig,
  type ContextId,
  ContextIdFactory,
  type ExternalContextCreator,
  type ModuleRef,
  type ModulesContainer,
} from '@nestjs/core';
import type { ExternalExceptionFilterContext } from '@nestjs/core/exceptions/external-exception-filter-context.js';
import type { GuardsConsumer, GuardsContextCreator } from '@nestjs/core/guards/index.js';
import { STATIC_CONTEXT } from '@nestjs/core/injector/constants.js';
import type { Injector } from '@nestjs/core/injector/injector.js';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import type { InterceptorsConsumer, InterceptorsContextCreator } from '@nestjs/core/interceptors/index.js';
import type { PipesContextCreator } from '@nestjs/core/pipes/index.js';
import { REQUEST_CONTEXT_ID } from '@nestjs/core/router/request/request-constants.js';
import type { PipeReference } from '../decorators/metadata.js';
import { BusinessErrorInterceptor, businessErrorsOf } from './business-error.interceptor.js';
import { hasGlobalGuards } from './container.js';
import { describeHost, type MethodHost } from './method-host.js';
import type { Parameter } from './parameter.js';
import { isRouteHook } from './routes/route-hooks.js';
import { cannotInspect } from './self-check.js';
import { Throttling } from './throttling.js';

/**
 * The parts of Nest's `ExternalContextCreator`. Its `create` fuses them into one function, but guards must also
 * run alone (for completions, subscriptions and later rounds), and it cannot be told which module a method is in.
 */
export interface NestParts {
  readonly guardsContextCreator: GuardsContextCreator;
  readonly guardsConsumer: GuardsConsumer;
  readonly interceptorsContextCreator: InterceptorsContextCreator;
  readonly interceptorsConsumer: InterceptorsConsumer;
  readonly pipesContextCreator: PipesContextCreator;
  readonly filtersContextCreator: ExternalExceptionFilterContext;
}

export interface Filter {
  readonly exceptionMetatypes: readonly Type[];
  func(error: unknown, host: ArgumentsHost): unknown;
}

/** A method's instance and its enhancers: built once for a singleton, else for each call. */
export interface Chain {
  readonly instance: object;
  readonly guards: CanActivate[];
  /** How many of them, from the first, are global. */
  readonly globalGuardCount: number;
  readonly interceptors: NestInterceptor[];
  readonly globalInterceptorCount: number;
  readonly filters: readonly Filter[];
  /** For each parameter. */
  readonly pipes: readonly (readonly PipeTransform[])[];
}

/** The chain itself if nothing in it is scoped, else a function that builds it for a request. */
export type ChainSource = Chain | ((request: object) => Promise<Chain>);

const SUBTYPES = [
  [GUARDS_METADATA, 'guard'],
  [INTERCEPTORS_METADATA, 'interceptor'],
  [PIPES_METADATA, 'pipe'],
  [EXCEPTION_FILTERS_METADATA, 'filter'],
] as const;

/** Every method that uses an enhancer waits for it, and fails if it could not be made: Nest would skip it. */
const LOADS = new WeakMap<InstanceWrapper, Promise<void>>();

const isScoped = (wrapper: InstanceWrapper): boolean =>
  wrapper.isTransient || !wrapper.isDependencyTreeStatic();

/** Resolves guards, pipes, interceptors and filters as Nest does for a route. */
export class Enhancers {
  readonly parts: NestParts;
  readonly throttling: Throttling;
  private readonly injector: Injector;

  constructor(
    creator: ExternalContextCreator,
    private readonly config: ApplicationConfig,
    private readonly moduleRef: ModuleRef,
    private readonly modules: ModulesContainer,
  ) {
    this.parts = creator as unknown as NestParts;
    this.throttling = new Throttling(modules);
    this.injector = (moduleRef as unknown as { injector: Injector }).injector;
  }

  get hasGlobalGuards(): boolean {
    return hasGlobalGuards(this.config);
  }

  /** The pipes that cover a parameter. A scoped one is only a placeholder of its class. */
  pipesOf(host: MethodHost, own: readonly PipeReference[]): PipeTransform[] {
    const { pipesContextCreator } = this.parts;
    const id = host.wrapper?.id;
    return [
      ...pipesContextCreator.create(
        host.instance,
        host.method as () => void,
        host.module.token,
        STATIC_CONTEXT,
        id,
      ),
      ...pipesContextCreator.createConcreteContext([...own], STATIC_CONTEXT, id),
    ];
  }

  /** Makes the enhancer classes of a method, so that `pipesOf` finds their options. */
  async load(host: MethodHost): Promise<void> {
    const declared = [...host.metadata.parameters.values()];
    await this.registerLocal(
      host,
      declared.flatMap((parameter) => ('pipes' in parameter ? parameter.pipes : [])),
    );
  }

  async prepare(host: MethodHost, parameters: readonly Parameter[]): Promise<ChainSource> {
    const { config } = this;
    const scoped = [
      ...[
        config.getGlobalRequestGuards(),
        config.getGlobalRequestInterceptors(),
        config.getGlobalRequestPipes(),
        config.getGlobalRequestFilters(),
      ]
        .flat()
        .filter(({ instance }) => !isRouteHook(instance)),
      ...(
        await this.registerLocal(
          host,
          parameters.flatMap(({ piping }) => piping?.pipes ?? []),
        )
      ).filter(isScoped),
    ] as InstanceWrapper[];
    const { wrapper, module } = host;
    const isHostScoped = !!wrapper && isScoped(wrapper);
    if (scoped.length === 0 && !isHostScoped)
      return this.build(host, host.instance, parameters, STATIC_CONTEXT, wrapper?.id);

    const inquirer = wrapper ?? module.providers.get(module.metatype)!;
    const collection = module.controllers.has(inquirer.token) ? module.controllers : module.providers;
    const isDurable = [inquirer, ...scoped].every(
      (item) => item.isDependencyTreeStatic() || item.isDependencyTreeDurable(),
    );
    // Nest loads scoped global enhancers for controllers only, and skips those that are not loaded.
    const enhancerHolder = { getEnhancersMetadata: () => scoped } as InstanceWrapper;
    return async (request) => {
      const contextId = this.enterContext(request, isDurable);
      const instance = isHostScoped
        ? await this.injector.loadPerContext(host.instance, module, collection, contextId, inquirer)
        : host.instance;
      await this.injector.loadEnhancersPerContext(enhancerHolder, contextId, inquirer);
      return this.build(host, instance, parameters, contextId, inquirer.id);
    };
  }

  /** Nest finds enhancer classes only on class providers, and would silently skip the guard of a factory's or a value's. */
  private async registerLocal(
    { module, classRef, method, wrapper }: MethodHost,
    parameterPipes: readonly PipeReference[],
  ): Promise<InstanceWrapper[]> {
    const wrappers: InstanceWrapper[] = [];
    for (const [key, subtype] of SUBTYPES) {
      const ofParameters = subtype === 'pipe' ? parameterPipes : [];
      for (const enhancer of [
        Reflect.getMetadata(key, classRef),
        Reflect.getMetadata(key, method),
        ofParameters,
      ].flat() as unknown[]) {
        if (typeof enhancer !== 'function') continue;
        const known = module.injectables.get(enhancer) ?? (wrapper ? undefined : this.findInApp(enhancer));
        if (known) module.injectables.set(enhancer, known);
        else this.instantiate(enhancer as Type, subtype, module);
        const loaded = module.injectables.get(enhancer)!;
        await LOADS.get(loaded);
        wrappers.push(loaded);
      }
    }
    return wrappers;
  }

  private instantiate(enhancer: Type, subtype: (typeof SUBTYPES)[number][1], module: Module): void {
    module.addInjectable(enhancer, subtype);
    const wrapper = module.injectables.get(enhancer)!;
    this.injector.loadPrototype(wrapper, module.injectables);
    LOADS.set(wrapper, this.injector.loadInjectable(wrapper, module));
  }

  /** A run-time definition has no module of its own, so it uses an enhancer that the app has already. */
  private findInApp(enhancer: Function): InstanceWrapper | undefined {
    const modules = [...this.modules.values()];
    const asEnhancer = modules.map(({ injectables }) => injectables.get(enhancer)).find(Boolean);
    return (
      asEnhancer ??
      modules
        .map(({ providers }) => providers.get(enhancer))
        .find((provider) => provider && !isScoped(provider))
    );
  }

  private enterContext(request: object, isDurable: boolean): ContextId {
    const contextId = ContextIdFactory.getByRequest(request);
    const isNew = !(request as Record<symbol, unknown>)[REQUEST_CONTEXT_ID];
    if (isNew) Object.defineProperty(request, REQUEST_CONTEXT_ID, { value: contextId });
    if (isNew || !isDurable) {
      this.moduleRef.registerRequestByContextId(
        isDurable ? (contextId.payload ?? request) : Object.assign(request, contextId.payload),
        contextId,
      );
    }
    return contextId;
  }

  private declaredGuardsOf({ classRef, method }: MethodHost): unknown[] {
    const { config } = this;
    const local = [classRef, method].flatMap(
      (target) => (Reflect.getMetadata(GUARDS_METADATA, target) ?? []) as unknown[],
    );
    const scoped = config.getGlobalRequestGuards().map(({ instance }) => (instance ?? {}) as unknown);
    return [...config.getGlobalGuards(), ...scoped, ...local].filter(Boolean);
  }

  private async build(
    host: MethodHost,
    instance: object,
    parameters: readonly Parameter[],
    contextId: ContextId,
    inquirerId: string | undefined,
  ): Promise<Chain> {
    const { guardsContextCreator, interceptorsContextCreator, pipesContextCreator, filtersContextCreator } =
      this.parts;
    const place = [instance, host.method as () => void, host.module.token, contextId, inquirerId] as const;
    const business = businessErrorsOf(host);
    const sharedPipes = pipesContextCreator.create(...place);
    const pipes = parameters.map(({ piping }) => {
      if (!piping) return [];
      const applied = [
        ...sharedPipes,
        ...pipesContextCreator.createConcreteContext([...piping.pipes], contextId, inquirerId),
      ];
      return piping.arrange?.(applied) ?? applied;
    });
    const isOwn = (enhancer: unknown): boolean => !isRouteHook(enhancer);
    const globalGuards = guardsContextCreator.createConcreteContext(
      guardsContextCreator.getGlobalMetadata(contextId, inquirerId),
      contextId,
      inquirerId,
    );
    const guards = guardsContextCreator.create(...place).filter(isOwn);
    if (guards.length < this.declaredGuardsOf(host).filter(isOwn).length)
      throw cannotInspect(`a guard of ${describeHost(host)} was not found`);
    return {
      instance,
      guards,
      globalGuardCount: globalGuards.filter(isOwn).length,
      globalInterceptorCount:
        this.config.getGlobalInterceptors().length + this.config.getGlobalRequestInterceptors().length,
      interceptors: [
        ...interceptorsContextCreator.create(...place).filter(isOwn),
        ...(business ? [new BusinessErrorInterceptor(business)] : []),
      ],
      filters: (filtersContextCreator.create(...place) as unknown as { filters: Filter[] }).filters,
      pipes: await Promise.all(pipes),
    };
  }
}
