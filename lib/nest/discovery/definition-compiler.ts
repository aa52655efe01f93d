import { GUARDS_METADATA } from '@nestjs/common/constants.js';
import type { CompletionInput, Definition, MethodDefinition } from '../../core/definition.js';
import type { Invoker } from '../../core/invoker.js';
import { UriTemplate } from '../../core/uri-template/uri-template.js';
import type { Declaration } from '../../decorators/metadata.js';
import { NEEDS_REPLAY } from '../../interactions/replay.conversation.js';
import type { DefinitionOptions, McpMethodOptions, ToolOptions } from '../../options/definition-options.js';
import type { McpDefinition } from '../../options/module-options.js';
import type { Settings } from '../../options/settings.js';
import { normalizeUri } from '../../protocol/uri.js';
import type { DefinitionKind } from '../../protocol/wire-types.js';
import { OutputSchema } from '../../results/output-schema.js';
import { DTO_READERS, DtoReader } from '../../schema/dto/dto-reader.js';
import { swaggerTagsOf } from '../../schema/dto/swagger-metadata.js';
import { InputSchema } from '../../schema/input-schema.js';
import { ReshapedInput } from '../../schema/reshaped-input.js';
import { DefinitionError, ProblemList } from '../../utils/definition-errors.js';
import type { JsonObject } from '../../utils/json.js';
import type { Enhancers } from '../enhancers.js';
import type { MethodHost } from '../method-host.js';
import { MethodInvoker } from '../method-invoker.js';
import { type BindingKit, bindParameters, takesQuestionType } from '../parameter-binding.js';
import { type PlanOptions, planParameters } from '../parameter-plan.js';
import type { Parameter } from '../parameter.js';
import { checkArgumentNames, checkOptions, checkToolName, checkUri } from './definition-checks.js';

export type InvokerFactory = (options: PlanOptions) => Invoker;

const NO_ARGUMENTS = InputSchema.fromFields([]);

const argumentNamesOf = ({ input }: Invoker): string[] => Object.keys(input.properties);

/** Turns a declaration into all that serving it needs, or throws every mistake in it. */
export class DefinitionCompiler {
  /** By the options, which an amended definition keeps. */
  private readonly hosts = new WeakMap<object, MethodHost>();

  constructor(
    private readonly settings: Settings,
    readonly kit: BindingKit,
    readonly enhancers: Enhancers,
  ) {}

  compile(
    declaration: Exclude<Declaration, { kind: 'completion' | 'method' }>,
    host: MethodHost,
    createInvoker: InvokerFactory = (options) =>
      new MethodInvoker(host, planParameters(host, this.kit, options), this.enhancers),
  ): Definition {
    const problems = new ProblemList();
    const options: DefinitionOptions = checkOptions(
      declaration.kind,
      declaration.options,
      this.settings,
      problems,
    );
    options.description ??= host.inferred?.spec.description;
    const name = options.name ?? host.methodName;
    const plan = (planOptions: PlanOptions): Invoker | undefined =>
      problems.attempt('', () => createInvoker(planOptions));
    const { kind } = declaration;
    const hints = kind === 'tool' ? declaration.options.annotations : undefined;
    const isRepeatable = kind !== 'tool' || !!(hints?.readOnlyHint || hints?.idempotentHint);
    const mrtrMode = options.mrtrMode ?? this.settings.mrtrMode ?? (isRepeatable ? 'replay' : undefined);
    const asks = !!host.wrapper && takesQuestionType(host);
    if (asks && !mrtrMode && !this.settings.sessions) problems.add(`with sessions: false, ${NEEDS_REPLAY}`);
    const finish = (key: string, invoker: Invoker | undefined, own: object): Definition => {
      problems.throwIfAny();
      this.hosts.set(options, host);
      const info = Object.freeze({ ...infoOf(kind, name, options, host), mrtrMode, asks });
      return { kind, key, name, options, invoker, info, isRepeatable, ...own } as Definition;
    };

    switch (declaration.kind) {
      case 'tool': {
        const { inputSchema, result, outputSchema = result ? false : undefined } = declaration.options;
        problems.attempt('', () => checkToolName(name));
        const own = plan({ decorator: 'ToolArg', inputSchema });
        const planned = own && problems.attempt('', () => this.reshaped(own, options));
        if (planned) checkArgumentNames(name, planned.input);

        return finish(name, planned, {
          output: problems.attempt('outputSchema', () => outputOf(outputSchema, host)),
        });
      }
      case 'prompt': {
        if (!name.trim()) problems.add('a prompt needs a name');
        const planned = plan({ decorator: 'PromptArg', inputSchema: declaration.options.inputSchema });
        return finish(name, planned, {
          argumentNames: planned && argumentNamesOf(planned),
          completers: new Map(),
        });
      }
      case 'resource': {
        problems.attempt('', () => checkUri(declaration.options.uri));
        const planned = plan({ decorator: 'ResourceArg' });
        if (planned && argumentNamesOf(planned).length > 0)
          problems.add('a fixed URI has no variables to bind; use @ResourceTemplate');
        return finish(normalizeUri(String(declaration.options.uri)), planned, {});
      }
      case 'resourceTemplate': {
        const { uriTemplate } = declaration.options;
        const template = problems.attempt('', () => new UriTemplate(String(uriTemplate)));
        const variables = template?.variables ?? [];
        const argumentNames = variables.map((variable) => variable.name);
        const planned = plan({
          decorator: 'ResourceArg',
          variables,
          inputSchema: declaration.options.inputSchema,
        });
        for (const stray of template && planned
          ? argumentNamesOf(planned).filter((bound) => !argumentNames.includes(bound))
          : []) {
          problems.add(
            `"${stray}" is not a variable of ${uriTemplate}; its variables are ${argumentNames.join(', ')}`,
          );
        }
        return finish(uriTemplate, planned, { template, argumentNames, completers: new Map() });
      }
    }
  }

  hostOf({ options }: McpDefinition): MethodHost {
    const host = this.hosts.get(options);
    if (!host) throw new Error('guardedLike needs a definition of this server');
    return host;
  }

  private reshaped(invoker: Invoker, options: ToolOptions): Invoker {
    const variables = [...String(this.settings.extras.path).matchAll(/:(\w+)/g)].map(([, name]) => name!);
    const input = ReshapedInput.of(invoker.input, {
      ...options,
      supplied: variables.filter((name) => invoker.pathVariables?.includes(name)),
    });
    return input === invoker.input
      ? invoker
      : { ...invoker, input, prepare: () => invoker.prepare(), open: (call) => invoker.open(call) };
  }

  compileMethod({ name, ...given }: McpMethodOptions & { name: string }, host: MethodHost): MethodDefinition {
    const problems = new ProblemList();
    const options = checkOptions('method', given, this.settings, problems);
    const plan = problems.attempt('', () =>
      planParameters(host, this.kit, { decorator: 'McpParams', inputSchema: options.inputSchema }),
    );
    if (
      options.isFollowUp &&
      [host.method, host.classRef].some((target) => Reflect.hasMetadata(GUARDS_METADATA, target))
    )
      problems.add(
        'a follow-up runs without enhancers, so its guards would be skipped; remove them, or isFollowUp',
      );
    problems.throwIfAny();
    const invoker = new MethodInvoker(host, plan!, this.enhancers, !options.isFollowUp);
    return { kind: 'method', key: name, name, options, invoker, isRepeatable: false };
  }

  compileCompleter(host: MethodHost): Invoker {
    const positional: Parameter[] = [
      { read: ({ values }) => (values as CompletionInput).prefix },
      { read: ({ values }) => (values as CompletionInput).others },
    ];
    const parameters = bindParameters(host, this.kit, ({ declared, nest }) => {
      if (nest) return undefined;
      const parameter = declared ? undefined : positional.shift();
      if (parameter) return parameter;
      throw new DefinitionError(
        'a @Complete method takes the typed text, then the other arguments, without decorators',
      );
    });
    return new MethodInvoker(host, { input: NO_ARGUMENTS, parameters }, this.enhancers);
  }
}

function outputOf(
  given: ToolOptions['outputSchema'],
  { inferred, method, classRef }: MethodHost,
): OutputSchema | undefined {
  const serializing = [method, classRef].map(
    (target) => Reflect.getMetadata('class_serializer:options', target) as { groups?: string[] } | undefined,
  );
  const groups = serializing.find(Boolean)?.groups;
  const reader = groups ? new DtoReader('output', { groups }) : DTO_READERS.output;
  if (given !== undefined) return given === false ? undefined : OutputSchema.from(given, reader);
  return (
    inferred?.spec.returns &&
    OutputSchema.fromShape(inferred.readBy(reader).shapeOf(inferred.spec.returns, 'output'))
  );
}

function infoOf(
  kind: DefinitionKind,
  name: string,
  options: ToolOptions & { uri?: string; uriTemplate?: string },
  host: MethodHost,
): Omit<Definition['info'], 'mrtrMode' | 'asks'> {
  const { title, description, uri, uriTemplate, annotations, scopes = [], tags = [], meta } = options;
  const ownTags = [...new Set([...tags, ...swaggerTagsOf(host.classRef, host.method)])];
  return {
    kind,
    name,
    title,
    description,
    uri,
    uriTemplate,
    annotations,
    scopes,
    tags: ownTags,
    meta,
    options: options as JsonObject,
    classRef: host.classRef,
    handler: host.method,
  };
}
