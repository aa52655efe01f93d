import type { PipeTransform } from '@nestjs/common';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import { ClientAsker } from '../context/client-asker.js';
import { FRAMEWORK_TYPES, type FrameworkType } from '../context/framework-types.js';
import { McpInteractions } from '../context/mcp-interactions.js';
import type { DeclaredParameter, PipeReference } from '../decorators/metadata.js';
import type { DtoReader } from '../schema/dto/dto-reader.js';
import type { Evidence } from '../schema/dto/value-shape.js';
import type { ParameterSpec } from '../schema/inferred/signature.js';
import type { McpValueOptions } from '../schema/value-options.js';
import { DefinitionError, ProblemList } from '../utils/definition-errors.js';
import type { DecoratedMethod, MethodHost } from './method-host.js';
import {
  bindNestParameter,
  hostParamOf,
  type NestParameter,
  readNestParameters,
  reflectedTypesOf,
} from './nest-parameters.js';
import type { Parameter } from './parameter.js';

/** What binding needs from the app. */
export interface BindingKit {
  readonly requestReader: RouteParamsFactory;
  /** What `overrideProvider` put in a framework type's place, if anything. */
  overrideOf(type: FrameworkType): unknown;
  /** The pipes that cover a parameter with these pipes of its own. */
  pipesOf(host: MethodHost, own: readonly PipeReference[]): PipeTransform[];
}

/** One parameter, with everything that was said about it. */
export interface Slot {
  readonly index: number;
  readonly declared: DeclaredParameter | undefined;
  readonly nest: NestParameter | undefined;
  readonly reflected: unknown;
  /** What the compiler plugin read. */
  readonly spec: ParameterSpec | undefined;
}

/** All that is known of a parameter's type. */
export function evidenceOf(
  { inferred }: MethodHost,
  { reflected, spec }: Slot,
  options: McpValueOptions | undefined,
  reader: DtoReader,
): Evidence {
  return {
    options,
    reflected,
    description: spec?.description,
    inferred: spec?.type && !options?.type ? inferred!.readBy(reader).shapeOf(spec.type, 'input') : undefined,
  };
}

export function slotsOf(host: DecoratedMethod): Slot[] {
  const reflectedTypes = reflectedTypesOf(host) ?? [];
  const nestParameters = readNestParameters(host);
  const { parameters: declaredParameters } = host.metadata;
  const specs = host.inferred?.spec.parameters ?? [];
  const lastDecorated = Math.max(specs.length - 1, ...nestParameters.keys(), ...declaredParameters.keys());
  return Array.from(
    { length: Math.max(reflectedTypes.length, host.method.length, lastDecorated + 1) },
    (_, index) => ({
      index,
      declared: declaredParameters.get(index),
      nest: nestParameters.get(index),
      reflected: reflectedTypes[index],
      spec: specs[index],
    }),
  );
}

/** Binds each parameter, leaving to `bindOwn` those that are neither a framework type nor read from the request. */
export function bindParameters(
  host: MethodHost,
  kit: BindingKit,
  bindOwn: (slot: Slot) => Parameter | undefined,
): Parameter[] {
  const problems = new ProblemList();
  const parameters = slotsOf(host).map((slot) =>
    problems.attempt(`parameter ${slot.index + 1}`, () => {
      const type = frameworkTypeOf(slot);
      if (type) return bindFrameworkType(type, kit);
      const parameter =
        bindOwn(slot) ?? (slot.nest && bindNestParameter(slot.nest, slot.reflected, kit.requestReader));
      if (parameter) return parameter;
      throw new DefinitionError(
        'nothing says what to pass. Decorate it, as in @ToolArg(\'name\'), or add "plugins": ["nest-mcp-server"] to nest-cli.json. ' +
          'The SWC and rspack builders also need "typeCheck": true and McpModule.loadPluginMetadata(). ' +
          'Vitest and jest do not read that file, and need the plugin in their own configuration. ' +
          'A framework type needs a plain import, not "import type", or else @McpContext(Progress)',
      );
    }),
  );
  problems.throwIfAny();
  return parameters as Parameter[];
}

export function frameworkTypeOf({ declared, nest, reflected, spec }: Slot): FrameworkType | undefined {
  if (nest?.type === RouteParamtypes.HOST)
    return FRAMEWORK_TYPES.find((type) => hostParamOf(type) === nest.data);
  if (declared?.kind === 'framework') return FRAMEWORK_TYPES.find((type) => type === declared.type);
  return declared || nest
    ? undefined
    : FRAMEWORK_TYPES.find((type) => type === reflected || type.name === spec?.frameworkType);
}

function bindFrameworkType(type: FrameworkType, kit: BindingKit): Parameter {
  const override = kit.overrideOf(type);
  return { read: ({ call }) => override ?? new type(() => call) };
}

export function takesAsker(method: DecoratedMethod): boolean {
  return slotsOf(method).some((slot) => frameworkTypeOf(slot)?.prototype instanceof ClientAsker);
}

/** `McpInteractions` is left out, since a method may take it only for `once` or `callId`. */
export function takesQuestionType(method: DecoratedMethod): boolean {
  const types = slotsOf(method).map(frameworkTypeOf);
  return types.some((type) => type?.prototype instanceof ClientAsker && type !== McpInteractions);
}
