import type { IncomingHttpHeaders } from 'node:http';
import { VersioningType } from '@nestjs/common';
import {
  INTERCEPTORS_METADATA,
  SELF_DECLARED_DEPS_METADATA,
  SSE_METADATA,
} from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import type { Invoker } from '../../core/invoker.js';
import type { ToolOptions } from '../../options/definition-options.js';
import { ProblemList } from '../../utils/definition-errors.js';
import type { Enhancers } from '../enhancers.js';
import type { MethodHost } from '../method-host.js';
import { type BindingKit, frameworkTypeOf, slotsOf } from '../parameter-binding.js';
import type { HttpApp } from './http-app.js';
import { routeAddress } from './route-address.js';
import { httpMethodOf } from './route-choice.js';
import { RouteInput } from './route-input.js';
import { RouteInvoker } from './route-invoker.js';
import { lastGuardLevelOf } from './route-metadata.js';
import { RoutePartReader } from './route-parts.js';
import { RoutePath } from './route-path.js';

const UPLOAD_PARAMETERS: readonly RouteParamtypes[] = [RouteParamtypes.FILE, RouteParamtypes.FILES];

/** Makes tools of controller routes. */
export class RouteTools {
  constructor(
    private readonly app: HttpApp,
    private readonly config: ApplicationConfig,
    private readonly modules: ModulesContainer,
    private readonly enhancers: Enhancers,
    private readonly kit: BindingKit,
    private readonly maxResultBytes: number,
  ) {}

  /** False in an application context, where a route cannot be called. */
  get areServed(): boolean {
    return this.app.servesRoutes;
  }

  isRoute(host: MethodHost): boolean {
    return routeAddress(host, this.config, this.modules) !== undefined;
  }

  /** Such as `GET /v1/patients/:id`. */
  describe(host: MethodHost): string {
    const { paths, version } = routeAddress(host, this.config, this.modules)!;
    return [httpMethodOf(host.method), paths[0], version && !paths[0]!.includes(version) && `v${version}`]
      .filter(Boolean)
      .join(' ');
  }

  compile(host: MethodHost, options: ToolOptions): Invoker {
    const { app, kit, enhancers, maxResultBytes } = this;
    const address = routeAddress(host, this.config, this.modules)!;
    const method = httpMethodOf(host.method);
    const problems = new ProblemList();
    if (takesUploads(host)) problems.add('a tool cannot send an upload; wrap the service in a provider tool');
    if (Reflect.getMetadata(SSE_METADATA, host.method))
      problems.add('a route with @Sse() has no one result; wrap the service in a provider tool');
    if (options.task)
      problems.add(
        'a route cannot run as a task, which outlives its request; wrap the service in a provider tool',
      );
    if (options.mrtrMode === 'replay')
      problems.add('a route that asks is always a continuation; remove mrtrMode');
    if (options.inputSchema ?? host.metadata.inputSchema)
      problems.add("a route's arguments come from its parameters; remove inputSchema");
    const paths = address.paths.map((pattern) => new RoutePath(pattern));
    const input = problems.attempt('', () =>
      RouteInput.of(new RoutePartReader(host, kit, method).read(), paths, (query) => app.parseQuery(query)),
    );
    problems.throwIfAny();
    return new RouteInvoker({
      host,
      line: { method, paths, versionHeaders: this.versionHeadersOf(address.version) },
      input: input!,
      version: address.version,
      lastGuardLevel: lastGuardLevelOf(host),
      frameworkTypes: slotsOf(host).flatMap((slot) => frameworkTypeOf(slot) ?? []),
      wantsData: !!(options.outputSchema || options.result),
      maxResultBytes,
      app,
      kit,
      enhancers,
    });
  }

  private versionHeadersOf(version: string | undefined): IncomingHttpHeaders {
    const versioning = this.config.getVersioning();
    if (versioning?.type === VersioningType.HEADER) return { [versioning.header.toLowerCase()]: version };
    if (versioning?.type !== VersioningType.MEDIA_TYPE || version === undefined) return {};
    return { accept: `application/json;${versioning.key}${version}` };
  }
}

function takesUploads(host: MethodHost): boolean {
  const metadataOf = (key: string): unknown[] =>
    [host.method, host.classRef].flatMap((target) => (Reflect.getMetadata(key, target) ?? []) as unknown[]);
  const consumed = metadataOf('swagger/apiConsumes');
  const usesMulter = (interceptor: unknown): boolean =>
    typeof interceptor === 'function' &&
    ((Reflect.getMetadata(SELF_DECLARED_DEPS_METADATA, interceptor) ?? []) as { param: unknown }[]).some(
      ({ param }) => param === 'MULTER_MODULE_OPTIONS',
    );
  return (
    slotsOf(host).some(({ nest }) => nest && UPLOAD_PARAMETERS.includes(nest.type)) ||
    (consumed.length > 0 && consumed.every((type) => type === 'multipart/form-data')) ||
    metadataOf(INTERCEPTORS_METADATA).some(usesMulter)
  );
}
