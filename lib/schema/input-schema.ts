import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../protocol/wire-types.js';
import { DefinitionError } from '../utils/definition-errors.js';
import { isJsonObject, type JsonObject, setOwn } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import { DTO_READERS, type DtoReader } from './dto/dto-reader.js';
import { shapeOfReference } from './dto/value-shape.js';
import { Coercer, type CoercionMode } from './json/coercer.js';
import { withTypesSpeltOut } from './json/portable.js';
import { readSchema, type SchemaNode } from './json/schema-node.js';
import { compileValidator } from './json/validator.js';
import { compileHydrator } from './shape/hydrator.js';
import { compileRuleChecker } from './shape/rule-checker.js';
import { shapeToSchema } from './shape/shape-to-schema.js';
import { type Field, type Shape, someShape } from './shape/shape.js';
import { asStandardSchema, describeStandardSchema, standardValidator } from './standard-schema.js';
import type { ValidationIssues } from './validation-issues.js';
import type { SchemaSource } from './value-options.js';

/** Arguments after conversion, with what was found wrong so far. */
export interface ConvertedInput {
  readonly value: JsonObject;
  readonly issues: ValidationIssues;
  /** Nothing is to be built of it. */
  readonly isRefused?: boolean;
}

type Default = readonly [name: string, value: unknown];

export function defaultsOf(fields: readonly Field[]): Default[] {
  return fields
    .map(({ name, fallback, initial }): Default => [name, fallback ?? initial])
    .filter(([, value]) => value !== undefined);
}

type Builder = (input: ConvertedInput) => MaybePromise<unknown>;

/** Arguments of any origin, compiled into one thing that can describe and parse them. */
export class InputSchema {
  /** Whether building a value from one that is built already could change it again. */
  hasTransforms = false;
  isHandWritten = false;
  /** An object argument whose keys are passed on one by one. */
  spreadArgument: string | undefined = undefined;
  private readonly node: SchemaNode;

  constructor(
    readonly jsonSchema: JsonSchema,
    private readonly builder: Builder,
    private readonly defaults: readonly Default[] = [],
  ) {
    if (jsonSchema.type !== 'object') {
      throw new DefinitionError(
        'the arguments must be one object: the root of the schema needs "type": "object"',
      );
    }
    this.node = readSchema(jsonSchema);
  }

  static from(source: SchemaSource, reader: DtoReader = DTO_READERS.input): InputSchema {
    const standard = asStandardSchema(source);
    if (standard) return Object.assign(fromStandardSchema(standard), { hasTransforms: true });
    if (typeof source === 'function') return InputSchema.fromShape(shapeOfReference(source, reader));
    if (!isJsonObject(source))
      throw new DefinitionError('the schema must be a DTO class, a Standard Schema or a JSON Schema');
    return Object.assign(fromJsonSchema(source), { isHandWritten: true });
  }

  static fromFields(fields: Field[]): InputSchema {
    return InputSchema.fromShape({ kind: 'object', model: { name: 'Arguments', fields } });
  }

  static fromShape(shape: Shape): InputSchema {
    const build = compileBuilder(shape);
    const fields = shape.kind === 'object' ? shape.model.fields : [];
    const schema = new InputSchema(
      shapeToSchema(shape),
      ({ value, issues }) => build(value, issues),
      defaultsOf(fields),
    );
    schema.hasTransforms = someShape(
      shape,
      (inner) =>
        inner.kind === 'object' &&
        inner.model.fields.some(({ transforms, name, property }) => transforms || name !== property),
    );
    return schema;
  }

  /** What clients are sent. */
  get published(): JsonSchema {
    return this.isHandWritten ? this.jsonSchema : withTypesSpeltOut(this.jsonSchema);
  }

  get properties(): Record<string, JsonSchema> {
    return (this.jsonSchema.properties ?? {}) as Record<string, JsonSchema>;
  }

  /** Never fails, so that guards can run on the converted values before anything is refused. */
  convert(given: unknown, mode: CoercionMode): ConvertedInput {
    const coercer = new Coercer(mode);
    const value = coercer.coerce(this.node, given ?? {});
    return { value: isJsonObject(value) ? value : {}, issues: coercer.issues };
  }

  /** The arguments as guards see them: with the defaults that the method will get. */
  withDefaults(args: JsonObject): JsonObject {
    if (this.defaults.length === 0) return args;
    const filled = { ...args };
    for (const [name, value] of this.defaults) {
      if (!Object.hasOwn(filled, name))
        setOwn(filled, name, typeof value === 'object' ? structuredClone(value) : value);
    }
    return filled;
  }

  /** The value for the method. It is of no use if there are `input.issues` afterwards. */
  build(input: ConvertedInput): MaybePromise<unknown> {
    return input.issues.contradictsType || input.issues.isFull ? undefined : this.builder(input);
  }
}

export function compileBuilder(
  shape: Shape,
): (value: unknown, issues: ValidationIssues) => MaybePromise<unknown> {
  const hydrate = compileHydrator(shape);
  const checkRules = compileRuleChecker(shape);
  return (value, issues) => {
    const isIncomplete = issues.list.length > 0;
    // The author's transforms and rules may count on a field that is already known to be missing.
    const tolerate = (error: unknown): undefined => {
      if (!isIncomplete) throw error;
      issues.list = issues.list.filter(({ verdict }) => !verdict);
    };
    try {
      const built = hydrate(value, issues);
      checkRules?.(built, issues);
      return issues.list.length === 0 ? built : issues.settle().then(() => built, tolerate);
    } catch (error) {
      return tolerate(error);
    }
  };
}

function fromStandardSchema(source: StandardSchemaV1): InputSchema {
  const schema = describeStandardSchema(source, 'input');

  if (schema.type === 'object') schema.properties ??= {};
  const defaults = Object.entries((schema.properties ?? {}) as Record<string, JsonSchema>).map(
    ([name, property]): Default => [name, property.default],
  );
  const validate = standardValidator(source);
  const build: Builder = ({ value, issues }) => {
    if (issues.list.length > 0) issues.keepOnly('unknown');
    return validate(value, issues);
  };
  return new InputSchema(
    schema,
    build,
    defaults.filter(([, value]) => value !== undefined),
  );
}

function fromJsonSchema(schema: JsonSchema): InputSchema {
  const validate = compileValidator(schema);
  return new InputSchema(schema, ({ value, issues }) => {
    if (issues.list.length > 0) issues.keepOnly('unknown');
    validate(value, issues);
    return value;
  });
}
