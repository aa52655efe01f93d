import { toolsOptionsOf } from '../../decorators/metadata.js';
import type { ToolOptions } from '../../options/definition-options.js';
import type { ToolAnnotations } from '../../protocol/wire-types.js';
import { readOperation } from '../../schema/dto/swagger-metadata.js';
import { toPortableName } from '../../utils/tool-name.js';
import type { MethodHost } from '../method-host.js';
import { type ChosenRoute, httpMethodOf } from './route-choice.js';

const HINTS: Readonly<Record<string, ToolAnnotations>> = {
  GET: { readOnlyHint: true },
  HEAD: { readOnlyHint: true },
  PUT: { idempotentHint: true },
  DELETE: { destructiveHint: true },
};

/** `PatientRecordsController` gives `patient_records`. */
const prefixOf = (className: string): string =>
  className
    .replace(/(Controller|Module)$/, '')
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, '$1$3_$2$4')
    .toLowerCase();

function portableName(...parts: string[]): string {
  return toPortableName(
    parts
      .filter(Boolean)
      .map((part) => part.replace(/_$/, ''))
      .join('_'),
  );
}

export function routeToolName({ classRef, methodName }: MethodHost): string {
  return portableName(toolsOptionsOf(classRef)?.prefix ?? prefixOf(classRef.name), methodName);
}

/** Routes whose names would clash all get their module's name too, or else their address. So no name depends on the order of imports. */
export function uniqueNames(
  routes: readonly ChosenRoute[],
  isTaken: (name: string) => boolean,
  addressOf: (host: MethodHost) => string,
): string[] {
  const forms = [
    (host: MethodHost): string => portableName(prefixOf(host.module.metatype.name), routeToolName(host)),
    (host: MethodHost): string => portableName(routeToolName(host), addressOf(host).replace(/\W+/g, '_')),
  ];
  let names = routes.map(({ host, options }) => options.name ?? routeToolName(host));
  for (const form of forms) {
    const counts = new Map<string, number>();
    for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
    names = routes.map(
      ({ host, options }, index) =>
        options.name ??
        (counts.get(names[index]!)! > 1 || isTaken(names[index]!) ? form(host) : names[index]!),
    );
  }
  return names;
}

/** The options with what the app says of the route already. Its return type says little of its reply, and its request cannot be replayed. */
export function withRouteDefaults(given: ToolOptions, host: MethodHost): ToolOptions {
  const { summary, description, deprecated } = readOperation(host.method);
  const documented =
    [...new Set([summary, description])].filter(Boolean).join('\n\n') || host.inferred?.spec.description;
  const hints = HINTS[httpMethodOf(host.method)];
  return {
    ...given,
    name: given.name ?? (toolsOptionsOf(host.classRef) && routeToolName(host)),
    description: given.description ?? (deprecated ? `Deprecated. ${documented ?? ''}`.trim() : documented),
    annotations: hints
      ? { ...(!given.annotations?.destructiveHint && hints), ...given.annotations }
      : given.annotations,
    outputSchema: given.outputSchema ?? false,
    mrtrMode: 'continuation',
    task: undefined,
  };
}
