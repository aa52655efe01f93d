import { ParseArrayPipe, type PipeTransform, type Type, ValidationPipe } from '@nestjs/common';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../../protocol/wire-types.js';
import { argumentField } from '../../schema/dto/argument-field.js';
import { type DtoReader, dtoReaderFor } from '../../schema/dto/dto-reader.js';
import { readSwaggerParameters } from '../../schema/dto/swagger-metadata.js';
import { shapeOfValue } from '../../schema/dto/value-shape.js';
import { detached } from '../../schema/json/portable.js';
import { IN_UPDATE } from '../../schema/json/schema-node.js';
import { type Field, type Shape, someShape } from '../../schema/shape/shape.js';
import { asStandardSchema, describeStandardSchema, validateNow } from '../../schema/standard-schema.js';
import { DefinitionError, ProblemList } from '../../utils/definition-errors.js';
import type { MethodHost } from '../method-host.js';
import { type BindingKit, evidenceOf, type Slot, slotsOf } from '../parameter-binding.js';
import { ruleSelectionsOf, validationOptionsOf } from '../validation-pipes.js';
import { isAppPipe, readPipes } from './pipe-evidence.js';

export type Location = 'path' | 'query' | 'body';

/** What one `@Param`, `@Query` or `@Body` parameter reads of the request. */
export interface RoutePart {
  readonly location: Location;
  readonly fields: readonly Field[];
  /** Its one field is the whole body, which is not an object. */
  readonly isWhole?: boolean;
  /** It takes keys beyond its fields. */
  readonly isOpen?: boolean;
  /** The class whose transforms read the fields. */
  readonly dto?: Type;
  /** The Standard Schemas that read them, where each has one of its own. */
  readonly fieldSchemas?: Readonly<Record<string, StandardSchemaV1 | undefined>>;
  /** All that cover it, and those that only it has. */
  readonly pipes: readonly PipeTransform[];
  readonly ownPipes: readonly PipeTransform[];
  /** Set if it holds a DTO that none of Nest's pipes validates. The shape is that of an object with its fields. */
  readonly unvalidated?: Shape;
  /** What the fields of a Standard Schema refer to. */
  readonly $defs?: unknown;
}

const LOCATIONS = new Map<RouteParamtypes, Location>([
  [RouteParamtypes.PARAM, 'path'],
  [RouteParamtypes.QUERY, 'query'],
  [RouteParamtypes.BODY, 'body'],
  [RouteParamtypes.RAW_BODY, 'body'],
]);

const REMEDY = "@ToolArg('name', …) beside it";

/** Reads a route's parameters, only to publish a schema: the app's own code gets the request. */
export class RoutePartReader {
  constructor(
    private readonly host: MethodHost,
    private readonly kit: BindingKit,
    private readonly httpMethod: string,
  ) {}

  read(): RoutePart[] {
    const problems = new ProblemList();
    const parts = slotsOf(this.host).flatMap(
      (slot) => problems.attempt(`parameter ${slot.index + 1}`, () => this.partOf(slot)) ?? [],
    );
    problems.throwIfAny();
    return [...parts, ...this.undeclaredBody(parts), this.documentedQuery(parts)];
  }

  /** For a handler that reads its body from `@Req()`. */
  private undeclaredBody(parts: RoutePart[]): RoutePart[] {
    const [documented] = readSwaggerParameters(this.host.method, 'body');
    const takesRequest = slotsOf(this.host).some(({ nest }) => nest?.type === RouteParamtypes.REQUEST);
    const mayHaveBody = takesRequest && ['POST', 'PUT', 'PATCH'].includes(this.httpMethod);
    if (parts.some(({ location }) => location === 'body') || !(documented || mayHaveBody)) return [];
    const nest = { type: RouteParamtypes.BODY, index: -1 };
    return [
      {
        ...this.partOf({ index: -1, nest, declared: undefined, reflected: Object, spec: undefined })!,
        unvalidated: undefined,
      },
    ];
  }

  /** What only `@ApiQuery` declares, for a handler that reads it from `@Req()` or an untyped `@Query()`. */
  private documentedQuery(parts: RoutePart[]): RoutePart {
    const bound = parts.flatMap(({ fields }) => fields.map(({ name }) => name));
    const reader = dtoReaderFor({ isRoute: true, isUpdate: false });
    const fields = readSwaggerParameters(this.host.method, 'query')
      .flatMap(({ name, options }) => {
        if (name !== undefined)
          return argumentField(name, { swagger: options }, reader, REMEDY, options.required !== true);
        const shape = shapeOfValue({ swagger: options }, reader, REMEDY);
        return shape.kind === 'object' ? shape.model.fields : [];
      })
      .filter(({ name }) => !bound.includes(name));
    return { location: 'query', fields, pipes: [], ownPipes: [] };
  }

  private partOf(slot: Slot): RoutePart | undefined {
    const { nest, declared } = slot;
    const location = nest && LOCATIONS.get(nest.type);
    if (!location) {
      if (declared && declared.kind !== 'framework')
        throw new DefinitionError(
          'on a route, @ToolArg only describes a parameter that has @Param, @Query or @Body',
        );
      return undefined;
    }
    const described = declared?.kind === 'one' ? declared : undefined;
    if (nest.data !== undefined && described && described.name !== nest.data)
      throw new DefinitionError(`@ToolArg must repeat the name "${nest.data}"`);
    const pipes = this.kit.pipesOf(this.host, nest.pipes ?? []);
    const base = { location, pipes, ownPipes: pipes.slice(this.kit.pipesOf(this.host, []).length) };
    if (nest.type === RouteParamtypes.RAW_BODY) return { ...base, fields: [], isOpen: true };
    const isUpdate = location === 'body' && (['PATCH', 'PUT'].includes(this.httpMethod) || undefined);
    const standard = asStandardSchema(nest.schema) ?? asStandardSchema(slot.reflected);
    if (standard) return { ...base, ...standardPart(standard, nest.data, !!isUpdate) };
    const reader = dtoReaderFor({ isRoute: true, isUpdate, selections: ruleSelectionsOf(pipes) });
    const { shape, ...read } = this.classPart(slot, location, base, reader);
    const holdsDto = someShape(shape, (inner) => inner.kind === 'object' && !!inner.model.dto);
    return {
      ...base,
      ...read,
      unvalidated: holdsDto && !pipes.some((pipe) => validates(pipe, slot)) ? shape : undefined,
    };
  }

  private classPart(
    slot: Slot,
    location: Location,
    { pipes, ownPipes }: Pick<RoutePart, 'pipes' | 'ownPipes'>,
    reader: DtoReader,
  ): Pick<RoutePart, 'fields' | 'isWhole' | 'isOpen' | 'dto'> & { shape: Shape } {
    const { nest, declared, spec } = slot;
    const name = nest!.data;
    const described = declared?.kind === 'one' ? declared : undefined;
    const documented = readSwaggerParameters(this.host.method, location).find(
      (given) => given.name === name || (location === 'body' && name === undefined),
    )?.options;
    const { required, ...swagger } = { ...documented, ...readPipes(pipes) };
    const reflected =
      validationOptionsOf(pipes).find(({ expectedType }) => expectedType)?.expectedType ?? slot.reflected;
    const evidence = { ...evidenceOf(this.host, slot, described?.options, reader), reflected, swagger };
    const single = (field: Field): { fields: Field[]; shape: Shape } => {
      const fields = [field];
      return {
        fields,
        shape: { kind: 'object', model: { name: 'Arguments', fields, isUpdate: reader.policy.isUpdate } },
      };
    };
    if (name !== undefined) {
      const isOptional = !(required ?? (spec ? !spec.isOptional : location !== 'query'));
      const field = argumentField(name, evidence, reader, REMEDY, isOptional, spec?.initial);
      // The parameter's class is then what the pipe makes, as an entity of an id, and not what it takes.
      const isPipeOutput =
        field.shape.kind === 'object' &&
        !described?.options.type &&
        !swagger.type &&
        ownPipes.some(isAppPipe);
      if (isPipeOutput) return single({ ...field, shape: { kind: 'any', keywords: field.shape.keywords } });
      return single(reader.policy.isUpdate ? inUpdate(field) : field);
    }
    const shape = shapeOfValue(evidence, reader, REMEDY);
    if (shape.kind === 'object') {
      const { fields, dto, isOpen, isUpdate } = shape.model;
      return { shape, dto, isOpen, fields: isUpdate ? fields.map(inUpdate) : fields };
    }
    if (location !== 'body' || shape.kind === 'any' || shape.kind === 'record')
      return { shape, fields: [], isOpen: true };
    const field = { name: described?.name ?? 'body', property: 'body', shape, required: true };
    // An object's type has been erased, so a plain value that is declared for it can only be one of its fields.
    const isField = reflected === Object && !['array', 'tuple', 'union'].includes(shape.kind);
    return { ...single(field), isOpen: isField, isWhole: !isField };
  }
}

/** A `ValidationPipe` passes over what reflection calls an Array or an Object. */
function validates(pipe: PipeTransform, { reflected }: Slot): boolean {
  if (pipe instanceof ValidationPipe)
    return ![Array, Object, undefined].includes(
      (validationOptionsOf([pipe])[0]!.expectedType ?? reflected) as never,
    );
  return pipe instanceof ParseArrayPipe;
}

function inUpdate(field: Field): Field {
  const { default: _default, ...keywords } = field.shape.keywords ?? {};
  return {
    ...field,
    fallback: undefined,
    shape: { ...field.shape, keywords: { ...keywords, [IN_UPDATE]: true } },
  };
}

function standardPart(
  standard: StandardSchemaV1,
  name: string | undefined,
  isUpdate: boolean,
): Pick<RoutePart, 'fields' | 'isWhole' | 'isOpen' | '$defs' | 'fieldSchemas'> {
  const { $defs, ...schema } = detached(
    describeStandardSchema(standard, 'input', { unrepresentable: 'any' }),
  );
  if (isUpdate) markProperties(schema);
  const fieldOf = (key: string, keywords: unknown, required: boolean): Field => ({
    name: key,
    property: key,
    required,
    shape: { kind: 'any', keywords: keywords as JsonSchema },
  });
  if (name !== undefined) {
    return {
      $defs,
      fieldSchemas: { [name]: standard },
      fields: [fieldOf(name, schema, !validateNow(standard, undefined))],
    };
  }
  if (schema.type !== 'object') return { $defs, isWhole: true, fields: [fieldOf('body', schema, true)] };
  const required = (schema.required ?? []) as string[];
  const fields = Object.entries(schema.properties ?? {}).map(([key, property]) =>
    fieldOf(key, property, required.includes(key)),
  );
  // Zod's name for them.
  const { shape: fieldSchemas } = standard as { shape?: RoutePart['fieldSchemas'] };
  return { $defs, fields, fieldSchemas, isOpen: schema.additionalProperties !== false };
}

function markProperties({ properties = {} }: JsonSchema): void {
  for (const property of Object.values(properties as Record<string, JsonSchema>))
    markProperties(Object.assign(property, { [IN_UPDATE]: true }));
}
