import { RequestMethod, VERSION_NEUTRAL } from '@nestjs/common';
import { METHOD_METADATA, MODULE_PATH, PATH_METADATA, VERSION_METADATA } from '@nestjs/common/constants.js';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import type { RoutePathMetadata } from '@nestjs/core/router/interfaces/route-path-metadata.interface.js';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';
import type { MethodHost } from '../method-host.js';

/** Where Nest serves a route. */
export interface RouteAddress {
  readonly method: RequestMethod;
  /** `undefined` if it answers to any. */
  readonly version: string | undefined;
  readonly paths: readonly string[];
}

function addressOf(
  config: ApplicationConfig,
  method: RequestMethod,
  variants: RoutePathMetadata[],
): RouteAddress {
  const factory = new RoutePathFactory(config);
  const served = { globalPrefix: config.getGlobalPrefix(), versioningOptions: config.getVersioning() };
  const versions = served.versioningOptions ? [factory.getVersion(variants[0]!)].flat() : [];
  return {
    method,
    version: versions.find((version) => typeof version === 'string'),
    paths: variants.flatMap((variant) => factory.create({ ...variant, ...served }, method)),
  };
}

export function endpointAddress(config: ApplicationConfig, path: string): RouteAddress {
  return addressOf(config, RequestMethod.ALL, [
    { ctrlPath: path, methodPath: '/', controllerVersion: VERSION_NEUTRAL },
  ]);
}

/** `undefined` if the method is not a route. */
export function routeAddress(
  { classRef, method, module, wrapper }: MethodHost,
  config: ApplicationConfig,
  modules: ModulesContainer,
): RouteAddress | undefined {
  const methodPaths = Reflect.getMetadata(PATH_METADATA, method) as string | string[] | undefined;
  if (methodPaths === undefined || !wrapper || !module.controllers.has(wrapper.token)) return undefined;
  const shared: RoutePathMetadata = {
    modulePath: Reflect.getMetadata(MODULE_PATH + modules.applicationId, module.metatype) as
      string | undefined,
    controllerVersion:
      Reflect.getMetadata(VERSION_METADATA, classRef) ?? config.getVersioning()?.defaultVersion,
    methodVersion: Reflect.getMetadata(VERSION_METADATA, method),
  };
  const variants = [Reflect.getMetadata(PATH_METADATA, classRef) as string | string[]]
    .flat()
    .flatMap((ctrlPath) => [methodPaths].flat().map((methodPath) => ({ ...shared, ctrlPath, methodPath })));
  return addressOf(config, Reflect.getMetadata(METHOD_METADATA, method) as RequestMethod, variants);
}
