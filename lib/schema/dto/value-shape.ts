import type { Type } from '@nestjs/common';
import type { JsonSchema } from '../../protocol/wire-types.js';
import { checkOptionNames, DefinitionError } from '../../utils/definition-errors.js';
import type { Direction } from '../class-metadata/transformer-metadata.js';
import { isCondition, type Rule } from '../class-metadata/validator-metadata.js';
import { compileEnumRenaming } from '../shape/enum-names.js';
import { enumShape, SCALARS, type Shape } from '../shape/shape.js';
import type { McpValueOptions } from '../value-options.js';
import type { InputPolicy } from './input-policy.js';
import {
  describeRules,
  impliesArray,
  impliesObject,
  refusesAbsence,
  shapeFromRules,
} from './rule-meanings.js';
import type { SwaggerOptions } from './swagger-metadata.js';

/** All that is known of one argument or field, from the most to the least trusted. */
export interface Evidence {
  readonly options?: McpValueOptions;
  readonly rules?: readonly Rule[];
  /** Those of `rules` that apply here. Default: all. */
  readonly enforced?: readonly Rule[];
  readonly skipsNull?: boolean;
  /** What `@Type` names. It says nothing of whether there is an array around it. */
  readonly typed?: Shape;
  readonly swagger?: SwaggerOptions;
  /** What the compiler plugin read from the signature. */
  readonly inferred?: Shape;
  readonly reflected?: unknown;
  /** From JSDoc. */
  readonly description?: string;
}

export interface ShapeContext {
  readonly direction: Direction;
  readonly policy: InputPolicy;
  classShape(dto: Type): Shape;
}

const UNINFORMATIVE: readonly unknown[] = [
  Object,
  Array,
  Set,
  Map,
  Function,
  Promise,
  Symbol,
  BigInt,
  Buffer,
];
const CONSTRAINTS = [
  'format',
  'pattern',
  'minLength',
  'maxLength',
  'minimum',
  'maximum',
  'minItems',
  'maxItems',
] as const;
const OPTION_NAMES = [
  ...'title description type enum enumTitles required default nullable header examples'.split(' '),
  ...CONSTRAINTS,
];
const FREE_FORM: Shape = { kind: 'record', values: { kind: 'any' } };

export function shapeOfReference(reference: unknown, context: ShapeContext): Shape {
  const kind = SCALARS.get(reference);
  if (kind) return { kind };
  if (reference === Object || reference === 'object') return FREE_FORM;
  if (Array.isArray(reference) && reference.length === 1)
    return { kind: 'array', items: shapeOfReference(reference[0], context) };
  if (typeof reference !== 'function' || UNINFORMATIVE.includes(reference)) {
    const name = typeof reference === 'function' ? reference.name : JSON.stringify(reference);
    throw new DefinitionError(
      `${name} is not a type that can be published; use String, Number, 'integer', Boolean, Date, a DTO or [one of these]`,
    );
  }
  return reference.prototype ? context.classShape(reference as Type) : shapeOfReference(reference(), context);
}

/** For a route, a type that cannot be published is left to its own code to judge. */
export function unlessUnknown<Found>({ policy }: ShapeContext, read: () => Found): Found | undefined {
  try {
    return read();
  } catch (error) {
    if (policy.isRoute && error instanceof DefinitionError) return undefined;
    throw error;
  }
}

/** The one shape that the evidence supports. `remedy` is where the author can give the type. */
export function shapeOfValue(evidence: Evidence, context: ShapeContext, remedy: string): Shape {
  const { enforced: rules = evidence.rules ?? [], swagger, inferred } = evidence;
  checkOptionNames(evidence.options ?? {}, OPTION_NAMES);
  const options = { description: evidence.description, ...swagger, ...evidence.options };
  const structure = structureOf(evidence, context, remedy);
  const admitsNull = evidence.skipsNull || rules.some(isCondition) || !rules.some(refusesAbsence);
  const shape = {
    ...structure,
    nullable: evidence.options?.nullable ?? (admitsNull && (swagger?.nullable ?? inferred?.nullable)),
  };
  if (shape.kind === 'array')
    shape.items = withRules(
      shape.items,
      rules.filter(({ each }) => each),
      context.direction,
    );
  const { keywords } = withRules(
    { ...shape, keywords: annotationsOf(options) },
    rules.filter(({ each }) => !each || shape.kind !== 'array'),
    context.direction,
  );
  const stated = constraintsOf(options);
  // What Swagger says of a route is for its pipes to enforce. Only the module can enforce its own options.
  const constraints = context.policy.isRoute ? constraintsOf(evidence.options ?? {}) : stated;
  const chosen = shape.kind === 'array' ? shape.items : shape;
  if (context.policy.isRoute && evidence.options?.enum && chosen.kind === 'enum')
    chosen.constraints = { enum: chosen.listed };
  return {
    ...shape,
    keywords: {
      ...(context.direction === 'input' && publishedOf(swagger?.keywords, shape)),
      ...keywords,
      ...stated,
    },
    ...(Object.keys(constraints).length > 0 && { constraints }),
  };
}

function publishedOf({ format, multipleOf }: JsonSchema = {}, { kind }: Shape): JsonSchema {
  if (kind === 'string') return format ? { format } : {};
  return multipleOf && (kind === 'number' || kind === 'integer') ? { multipleOf } : {};
}

function constraintsOf(options: McpValueOptions): JsonSchema {
  return Object.fromEntries(
    CONSTRAINTS.filter((name) => options[name] !== undefined).map((name) => [name, options[name]]),
  );
}

/** A default as the wire would carry it. */
export function wireFormOf(value: unknown, shape: Shape): unknown {
  const json = JSON.stringify(value instanceof Set ? [...value] : value) as string | undefined;
  return json === undefined ? undefined : compileEnumRenaming(shape, 'names')(JSON.parse(json));
}

function structureOf(evidence: Evidence, context: ShapeContext, remedy: string): Shape {
  const { options = {}, rules = [], typed, swagger = {}, inferred, reflected } = evidence;
  const declared = options.type === undefined ? undefined : shapeOfReference(options.type, context);
  if (declared && !options.enum) return declared;
  if (swagger.shape && !declared && !typed && !inferred && !isClass(reflected)) return swagger.shape;
  const isList = declared ? declared.kind === 'array' : isListed(evidence, remedy);
  const isMap = !isList && (reflected === Map || (inferred?.kind === 'record' && !!typed));
  const ownRules = isList || isMap ? rules.filter(({ each }) => each) : rules;
  const within = (shape: Shape | undefined): Shape | undefined => {
    if (isList) return shape?.kind === 'array' ? shape.items : undefined;
    if (isMap) return shape?.kind === 'record' ? shape.values : undefined;
    return shape;
  };
  const fromSwagger = (): Shape | undefined => {
    if (swagger.enum) return enumShape(swagger.enum);
    const shape =
      swagger.type === undefined
        ? undefined
        : unlessUnknown(context, () => shapeOfReference(swagger.type, context));
    return within(shape) ?? shape;
  };
  const fromReflection = (): Shape | undefined =>
    typeof reflected === 'function' && !UNINFORMATIVE.includes(reflected) && !isList
      ? shapeOfReference(reflected, context)
      : undefined;
  if (inferred?.kind === 'tuple' && !typed) return inferred;

  let element = options.enum ? enumShape(options.enum) : (shapeFromRules(ownRules) ?? typed);
  const guess = within(inferred);
  if (swagger.type === 'integer') element ??= fromSwagger();
  // A plain `@IsString()` or `@Type()` agrees with a narrower type, which then tells the client more.
  if (!options.enum && guess && (!element || narrows(guess, element)))
    element = swagger.enum ? fromSwagger() : guess;
  else if (!options.enum && swagger.enum && element?.kind !== 'enum') element = fromSwagger();
  element ??= fromSwagger() ?? fromReflection() ?? (ownRules.some(impliesObject) ? FREE_FORM : undefined);
  if (context.policy.isRoute) element ??= { kind: 'any' };
  if (!element) {
    const example = isList ? '[String]' : 'String';
    throw new DefinitionError(
      `the type of ${isList ? 'its items' : 'the value'} is unknown; give it with ${remedy.replace('…', `{ type: ${example} }`)}, or build with the compiler plugin`,
    );
  }
  if (element.kind === 'enum' && options.enumTitles) element = { ...element, titles: options.enumTitles };
  // `@Type` and a validator name only what is innermost.
  for (
    let outer =
      element.kind === 'array' || !isList
        ? undefined
        : (guess ?? (Array.isArray(swagger.type) ? fromSwagger() : undefined));
    outer?.kind === 'array';
    outer = outer.items
  )
    element = { kind: 'array', items: element };
  if (isList)
    return {
      kind: 'array',
      items: element,
      asSet: reflected === Set || (inferred?.kind === 'array' && inferred.asSet),
    };
  return isMap ? { kind: 'record', values: element, asMap: reflected === Map } : element;
}

const isClass = (type: unknown): boolean =>
  typeof type === 'function' && !UNINFORMATIVE.includes(type) && !SCALARS.has(type);

function narrows(guess: Shape, known: Shape): boolean {
  if (guess.kind === 'object') return known.kind === 'object' && guess.model.dto === known.model.dto;
  return (
    guess.kind === 'enum' &&
    guess.values.every((value) => typeof value === (known.kind === 'integer' ? 'number' : known.kind))
  );
}

function isListed({ rules = [], typed, swagger, inferred, reflected }: Evidence, remedy: string): boolean {
  if (rules.some(impliesArray) || Array.isArray(swagger?.type)) return true;
  if (inferred) return inferred.kind === 'array';
  if (reflected !== undefined && reflected !== Object) return reflected === Array || reflected === Set;
  if (rules.some((rule) => impliesObject(rule) && !rule.each)) return false;
  if (rules.some(({ each }) => each)) return true;
  if (
    reflected === undefined &&
    typed &&
    !swagger?.type &&
    !shapeFromRules(rules) &&
    !rules.some(impliesObject)
  ) {
    throw new DefinitionError(
      `this build emits no decorator metadata, so @Type may mean one value or an array; add @IsObject(), @IsArray() or ${remedy.replace('…', '{ type }')}`,
    );
  }
  return false;
}

function annotationsOf({ title, description, examples, header }: McpValueOptions): JsonSchema {
  const annotations = { title, description, examples, 'x-mcp-header': header };
  return Object.fromEntries(Object.entries(annotations).filter(([, value]) => value !== undefined));
}

function withRules(shape: Shape, rules: readonly Rule[], direction: Direction): Shape {
  const { keywords, notes } = describeRules(rules, shape, direction);
  const description = [shape.keywords?.description, ...notes].filter(Boolean).join(' ');
  return { ...shape, keywords: { ...shape.keywords, ...keywords, ...(description && { description }) } };
}
