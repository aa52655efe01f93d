import type { JsonSchema } from '../protocol/wire-types.js';
import { checkOptionNames, DefinitionError } from '../utils/definition-errors.js';
import { DTO_READERS } from './dto/dto-reader.js';
import { shapeOfReference, shapeOfValue, wireFormOf } from './dto/value-shape.js';
import { compileBuilder } from './input-schema.js';
import { detached } from './json/portable.js';
import { describeTypes, readSchema } from './json/schema-node.js';
import { compileValidator, lazyValidator } from './json/validator.js';
import { shapeToSchema } from './shape/shape-to-schema.js';
import type { Shape } from './shape/shape.js';
import { asStandardSchema, describeStandardSchema, standardValidator } from './standard-schema.js';
import type { ValidationIssues } from './validation-issues.js';
import type { McpValueOptions, SchemaSource } from './value-options.js';

/** What a tool's `args` option says of one argument. */
export interface ArgumentOverride {
  readonly schema: JsonSchema;
  readonly $defs?: unknown;
  readonly isRequired?: boolean;
  readonly fallback?: unknown;
  check(value: unknown, issues: ValidationIssues): unknown;
}

/** `known` is the argument's own schema, which lies in `root`. */
export function overrideOf(
  given: McpValueOptions | { schema: SchemaSource },
  known: JsonSchema,
  root: JsonSchema,
): ArgumentOverride {
  const override = 'schema' in given ? fromSchema(given) : fromOptions(given, known);
  const typesOf = (schema: JsonSchema, $defs: unknown): number => readSchema({ ...schema, $defs }).types;
  const taken = typesOf(known, root.$defs);
  if (!(typesOf(override.schema, override.$defs ?? root.$defs) & taken))
    throw new DefinitionError(`the method takes ${describeTypes(taken)} here, which this can never be`);
  return {
    ...override,
    schema: {
      ...(known.description !== undefined && { description: known.description }),
      ...override.schema,
    },
  };
}

function fromSchema(given: { schema: SchemaSource }): ArgumentOverride {
  checkOptionNames(given, ['schema']);
  const standard = asStandardSchema(given.schema);
  const shape =
    !standard && typeof given.schema === 'function'
      ? shapeOfReference(given.schema, DTO_READERS.input)
      : undefined;
  const whole = standard
    ? describeStandardSchema(standard, 'input')
    : shape
      ? shapeToSchema(shape)
      : (given.schema as JsonSchema);
  const { $defs, ...schema } = detached(whole);
  return {
    schema,
    $defs,
    check: standard ? standardValidator(standard) : shape ? compileBuilder(shape) : compileValidator(whole),
  };
}

function fromOptions(options: McpValueOptions, known: JsonSchema): ArgumentOverride {
  const isRetyped = (options.type ?? options.enum) !== undefined;
  const inferred: Shape =
    known.type === 'array' && options.enum ? { kind: 'array', items: { kind: 'any' } } : { kind: 'any' };
  const shape = shapeOfValue({ options, inferred }, DTO_READERS.input, "the tool's args");
  const fallback = wireFormOf(options.default, shape);
  const own = shapeToSchema(shape);
  const { $defs, ...schema } = detached(own);
  return {
    schema: { ...(!isRetyped && known), ...schema, ...(fallback !== undefined && { default: fallback }) },
    $defs,
    isRequired: options.required,
    fallback,
    check: lazyValidator(own),
  };
}
