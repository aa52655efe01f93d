import type { Module } from '@nestjs/core/injector/module.js';
import type { McpHooks } from '../../core/extension-api.js';
import { extensionOptionsOf } from '../../decorators/mcp-extension.decorator.js';
import { ProblemList } from '../../utils/definition-errors.js';
import { describeHost } from '../method-host.js';
import { methodsOf, type ScannedProvider } from '../method-scanner.js';
import type { DefinitionCompiler } from './definition-compiler.js';
import type { DefinitionHolder } from './explorer.js';

/** A prefix of labels, a slash and a name, as the specification wants of an identifier. */
const EXTENSION_ID = /^[a-z]([a-z\d-]*[a-z\d])?(\.[a-z]([a-z\d-]*[a-z\d])?)*\/[a-z\d]([\w.-]*[a-z\d])?$/i;

/** Gives a server the app's extensions. Those of its own module come last, so that the app's hooks wrap theirs. */
export async function exploreExtensions(
  providers: readonly ScannedProvider[],
  ownModule: Module,
  server: DefinitionHolder,
  serverIds: readonly string[],
  compiler: DefinitionCompiler,
): Promise<void> {
  const problems = new ProblemList();
  const { extensions, settings } = server;
  const isOwn = ({ wrapper }: ScannedProvider): number => Number(wrapper.host === ownModule);
  for (const provider of providers.toSorted((a, b) => isOwn(a) - isOwn(b))) {
    const { instance, wrapper } = provider;
    const options = extensionOptionsOf(instance.constructor);
    if (!options) continue;
    const { id, serverId = settings.serverId } = options;
    const refuse = (problem: string): void => problems.add(`${instance.constructor.name}: ${problem}`);
    if (!serverIds.includes(serverId)) refuse(`no server has the serverId "${serverId}"`);
    if (serverId !== settings.serverId) continue;
    if (id !== undefined && !EXTENSION_ID.test(id))
      refuse(`the id "${id}" needs a prefix and a name, as in com.example/audit`);
    if (id !== undefined && extensions.all.some((other) => other.options.id === id))
      refuse(`the id "${id}" is used twice`);
    if (wrapper.isTransient || !wrapper.isDependencyTreeStatic())
      refuse(
        'an extension must be a singleton, and so must its dependencies; its hooks get the request as connection.request',
      );
    const extension = { options, hooks: instance as McpHooks };
    extensions.add(extension);
    for (const host of methodsOf(provider)) {
      await compiler.enhancers.load(host);
      for (const declaration of host.metadata.declarations) {
        if (declaration.kind !== 'method') continue;
        const { name } = declaration.options;
        const definition = problems.attempt(describeHost(host), () =>
          compiler.compileMethod(declaration.options, host),
        );
        if (server.serves(name) || name.startsWith('notifications/'))
          problems.add(`${describeHost(host)}: the method "${name}" is taken`);
        else if (definition) extensions.methods.set(name, { definition, extension });
      }
    }
  }
  problems.report('McpModule cannot start');
  for (const { definition } of extensions.methods.values()) await definition.invoker.prepare();
}
