import { RequestMethod, type Type } from '@nestjs/common';
import { METHOD_METADATA, MODULE_PATH, PATH_METADATA } from '@nestjs/common/constants.js';
import { MetadataScanner, type ModulesContainer } from '@nestjs/core';
import type { Module } from '@nestjs/core/injector/module.js';
import { metadataOf, toolsOptionsOf } from '../../decorators/metadata.js';
import type { ToolOptions } from '../../options/definition-options.js';
import type { Settings } from '../../options/settings.js';
import { isExcludedFromSwagger, swaggerTagsOf } from '../../schema/dto/swagger-metadata.js';
import { InferredTypes } from '../../schema/inferred/inferred-types.js';
import { DefinitionError, ProblemList } from '../../utils/definition-errors.js';
import { isJsonObject } from '../../utils/json.js';
import { isThenable } from '../../utils/maybe-promise.js';
import { type DecoratedMethod, describeHost, type MethodHost } from '../method-host.js';

/** A route that `@Tools()` or the `routes` option has chosen, and that has no `@Tool()` of its own. */
export interface ChosenRoute {
  readonly host: MethodHost;
  readonly options: ToolOptions;
  /** Why it cannot be a tool after all. */
  readonly refusal?: string;
}

/** On the module's own controllers, which no choice can make tools of. */
export const NEVER_A_TOOL = 'nest-mcp-server:never-a-tool';

function routesOf(controller: Type): DecoratedMethod[] {
  const prototype = controller.prototype as Record<string, DecoratedMethod['method']>;
  return new MetadataScanner()
    .getAllMethodNames(prototype)
    .filter((methodName) => Reflect.hasMetadata(PATH_METADATA, prototype[methodName]!))
    .map((methodName) => {
      let owner: object = prototype;
      while (!Object.hasOwn(owner, methodName)) owner = Object.getPrototypeOf(owner) as object;
      return {
        owner,
        methodName,
        method: prototype[methodName]!,
        metadata: metadataOf(owner, methodName),
        inferred: InferredTypes.of(owner, methodName),
      };
    });
}

const isDeclared = ({ metadata }: DecoratedMethod): boolean =>
  metadata.declarations.some(({ kind }) => kind === 'tool');

/** Throws every mistake in a controller's `@Tools()`. */
export function chooseRoutes(modules: ModulesContainer, { routes: choose, extras }: Settings): ChosenRoute[] {
  const problems = new ProblemList();
  const exposed = [...modules.values()].filter(({ metatype }) => extras.include?.includes(metatype) ?? true);
  const chosen = exposed.flatMap((module) =>
    [...module.controllers.values()].flatMap((wrapper) => {
      const classRef = wrapper.metatype as Type;
      const declared = toolsOptionsOf(classRef);
      if ((!declared && !choose) || Reflect.hasMetadata(NEVER_A_TOOL, classRef)) return [];
      const routes = routesOf(classRef);
      const named = [...(declared?.include ?? []), ...(declared?.exclude ?? [])];
      // A misspelt exclusion would leave the route open.
      for (const name of named.filter((each) => !routes.some(({ methodName }) => methodName === each)))
        problems.add(
          `${classRef.name}: @Tools names "${name}", which is not one of its routes: ${routes.map(({ methodName }) => methodName).join(', ')}`,
        );
      return routes.flatMap((route): ChosenRoute[] => {
        const host = { ...route, module, wrapper, classRef, instance: wrapper.instance as object };
        const isExcluded = declared?.exclude?.includes(route.methodName);
        if (isExcluded && isDeclared(route))
          problems.add(`${describeHost(host)}: @Tools excludes it, and it has @Tool(); remove one`);
        if (isExcluded || isDeclared(route)) return [];
        const options = declared
          ? (declared.include?.includes(route.methodName) ?? true) && {}
          : problems.attempt(describeHost(host), () => ask(choose!, host, modules));
        if (!options) return [];
        const isInternal = isExcludedFromSwagger(classRef, route.method) && !named.includes(route.methodName);
        return [
          {
            host,
            options,
            refusal: isInternal ? 'it is excluded from Swagger; give it @Tool() to expose it' : undefined,
          },
        ];
      });
    }),
  );
  problems.report('McpModule cannot start');
  return chosen;
}

/** A route with several paths is chosen only if each is. */
function ask(
  choose: NonNullable<Settings['routes']>,
  { classRef, method, module }: MethodHost,
  modules: ModulesContainer,
): ToolOptions | false {
  const route = {
    method: httpMethodOf(method),
    tags: swaggerTagsOf(classRef, method),
    controller: classRef,
    handler: method,
  };
  const answers = pathsOf(module, classRef, method, modules).map((path) => choose({ ...route, path }));
  if (answers.some((answer) => answer && answer !== true && (!isJsonObject(answer) || isThenable(answer))))
    throw new DefinitionError(
      "the routes option must return a boolean or the tool's options, and no promise",
    );
  return answers.every(Boolean) && (answers[0] === true ? {} : (answers[0] as ToolOptions));
}

function pathsOf(
  { metatype }: Module,
  controller: Type,
  handler: Function,
  modules: ModulesContainer,
): string[] {
  const base = (Reflect.getMetadata(MODULE_PATH + modules.applicationId, metatype) ?? '') as string;
  const [outer, inner] = [controller, handler].map(
    (target) => [Reflect.getMetadata(PATH_METADATA, target)].flat() as string[],
  );
  return outer!.flatMap((start) =>
    inner!.map((end) => `/${`${base}/${start}/${end}`.split('/').filter(Boolean).join('/')}`),
  );
}

/** `@All()` is called with POST. */
export function httpMethodOf(handler: Function): string {
  const method = Reflect.getMetadata(METHOD_METADATA, handler) as RequestMethod;
  return method === RequestMethod.ALL ? 'POST' : RequestMethod[method];
}
