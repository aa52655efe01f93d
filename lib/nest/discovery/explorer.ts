import type { Catalog } from '../../core/catalog.js';
import type { Definition } from '../../core/definition.js';
import type { Extensions } from '../../core/extensions.js';
import type { Invoker } from '../../core/invoker.js';
import { extensionOptionsOf } from '../../decorators/mcp-extension.decorator.js';
import type { CompleteOptions, ToolOptions } from '../../options/definition-options.js';
import type { Settings } from '../../options/settings.js';
import { checkOptionNames, DefinitionError, ProblemList } from '../../utils/definition-errors.js';
import { describeHost, type MethodHost } from '../method-host.js';
import type { ChosenRoute } from '../routes/route-choice.js';
import { uniqueNames, withRouteDefaults } from '../routes/route-defaults.js';
import type { RouteTools } from '../routes/route-tools.js';
import { OPTION_NAMES, warnOfLeftOut, warnOfUndescribed } from './definition-checks.js';
import type { DefinitionCompiler } from './definition-compiler.js';

/** The server that discovery fills. */
export interface DefinitionHolder {
  readonly settings: Settings;
  readonly catalog: Catalog;
  readonly extensions: Extensions;
  add(definition: Definition): void;
  serves(method: string): boolean;
}

/** Fills a catalog from the app's decorated methods. Any mistake stops the boot, with all the others listed. */
export async function explore(
  hosts: readonly MethodHost[],
  chosen: readonly ChosenRoute[],
  server: DefinitionHolder,
  compiler: DefinitionCompiler,
  routes: RouteTools,
): Promise<void> {
  const problems = new ProblemList();
  const { catalog } = server;
  const invokers: Invoker[] = [];
  const completions: [MethodHost, CompleteOptions][] = [];
  const broken = new Set<unknown>();

  const compileRoute = (given: ToolOptions, host: MethodHost): Definition =>
    compiler.compile({ kind: 'tool', options: withRouteDefaults(given, host) }, host, () =>
      routes.compile(host, given),
    );

  for (const host of hosts) {
    const { declarations, parameters } = host.metadata;
    if (declarations.length === 0 && parameters.size > 0 && !routes.isRoute(host)) {
      problems.add(
        `${describeHost(host)}: it has MCP parameters but no @Tool(), @Prompt() or @ResourceTemplate()`,
      );
    }
    await compiler.enhancers.load(host);
    for (const declaration of declarations) {
      if (declaration.kind === 'method') {
        if (!extensionOptionsOf(host.classRef))
          problems.add(`${describeHost(host)}: @McpMethod needs @McpExtension() on its class`);
        continue;
      }
      if (declaration.kind === 'completion') {
        problems.attempt(describeHost(host), () =>
          checkOptionNames(declaration.options, OPTION_NAMES.completion),
        );
        completions.push([host, declaration.options]);
        continue;
      }
      const isRoute = declaration.kind === 'tool' && routes.isRoute(host);
      if (isRoute && !routes.areServed) continue;
      const definition = problems.attempt(describeHost(host), () =>
        isRoute ? compileRoute(declaration.options, host) : compiler.compile(declaration, host),
      );
      if (!definition)
        broken.add(
          declaration.kind === 'resourceTemplate'
            ? declaration.options.uriTemplate
            : (declaration.options.name ?? host.methodName),
        );
      else invokers.push(definition.invoker);
      if (definition) problems.attempt(describeHost(host), () => server.add(definition));
    }
  }
  for (const [host, options] of completions) {
    if (broken.has('prompt' in options ? options.prompt : options.uriTemplate)) continue;
    problems.attempt(describeHost(host), () =>
      invokers.push(attachCompleter(catalog, options, compiler.compileCompleter(host))),
    );
  }
  problems.report('McpModule cannot start');

  const names = uniqueNames(
    chosen,
    (name) => !!catalog.get('tool', name),
    (host) => routes.describe(host),
  );
  const leftOut: [route: string, reason: string][] = [];
  for (const [index, { host, options, refusal }] of chosen.entries()) {
    try {
      if (refusal) throw new DefinitionError(refusal);
      await compiler.enhancers.load(host);
      const definition = compileRoute({ ...options, name: names[index] }, host);
      server.add(definition);
      invokers.push(definition.invoker);
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      leftOut.push([routes.describe(host), error.problems.join('; ')]);
    }
  }
  warnOfLeftOut(leftOut);
  warnOfUndescribed(catalog.list('tool'));
  for (const invoker of invokers) await invoker.prepare();
}

function attachCompleter(catalog: Catalog, options: CompleteOptions, completer: Invoker): Invoker {
  const { argument } = options;
  const [kind, key] =
    'prompt' in options
      ? (['prompt', options.prompt] as const)
      : (['resourceTemplate', options.uriTemplate] as const);
  const target = catalog.get(kind, key);
  if (!target)
    throw new DefinitionError(`@Complete names the ${kind} "${key}", which this server does not have`);
  if (!target.argumentNames.includes(argument)) {
    throw new DefinitionError(
      `"${argument}" is not an argument of "${key}"; it has ${target.argumentNames.join(', ') || 'none'}`,
    );
  }
  const twin = target.completers.get(argument);
  if (twin)
    throw new DefinitionError(`"${argument}" of "${key}" is already completed by ${twin.place}; remove one`);
  target.completers.set(argument, completer);
  return completer;
}
