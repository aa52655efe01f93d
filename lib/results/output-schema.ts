import type { JsonSchema } from '../protocol/wire-types.js';
import type { DtoReader } from '../schema/dto/dto-reader.js';
import { shapeOfReference } from '../schema/dto/value-shape.js';
import { Coercer } from '../schema/json/coercer.js';
import { readSchema, type SchemaNode } from '../schema/json/schema-node.js';
import { compileValidator, lazyValidator, type Validator } from '../schema/json/validator.js';
import { compileEnumRenaming } from '../schema/shape/enum-names.js';
import { shapeToSchema } from '../schema/shape/shape-to-schema.js';
import type { Shape } from '../schema/shape/shape.js';
import { asStandardSchema, describeStandardSchema, standardValidator } from '../schema/standard-schema.js';
import type { ValidationIssues } from '../schema/validation-issues.js';
import type { SchemaSource, TypeReference } from '../schema/value-options.js';
import { isJsonObject } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import { toJsonValue } from './json-value.js';
import { compileOutputAdapter } from './output-adapter.js';

/** A result cut down to the declared fields. It must not be sent if there are `issues`. */
export interface ProjectedOutput {
  readonly value: unknown;
  readonly issues: ValidationIssues;
}

type Check = (value: unknown, issues: ValidationIssues) => MaybePromise<unknown>;

const CUT_DOWN = { parsesStrings: false, dropsNulls: true, stripsUnknown: true };

export class OutputSchema {
  private readonly node: SchemaNode;

  private constructor(
    readonly jsonSchema: JsonSchema,
    private readonly check: Check,
    private readonly prepare: (value: unknown, original: unknown) => unknown = (value) => toJsonValue(value),
  ) {
    this.node = readSchema(jsonSchema, true);
  }

  static from(source: SchemaSource | TypeReference, reader: DtoReader): OutputSchema {
    const standard = asStandardSchema(source);
    if (standard)
      return new OutputSchema(describeStandardSchema(standard, 'output'), standardValidator(standard));
    if (isJsonObject(source)) return new OutputSchema(source, checkWith(compileValidator(source)));
    return OutputSchema.fromShape(shapeOfReference(source, reader));
  }

  static fromShape(shape: Shape): OutputSchema {
    const schema = shapeToSchema(shape);
    const nameEnums = compileEnumRenaming(shape, 'names');
    const adapt = compileOutputAdapter(shape);
    return new OutputSchema(schema, checkWith(lazyValidator(schema)), (value, original) =>
      nameEnums(toJsonValue(adapt(value, original))),
    );
  }

  /** `original` is what the method returned, before any interceptor. */
  async project(result: unknown, original?: unknown): Promise<ProjectedOutput> {
    const coercer = new Coercer(CUT_DOWN);
    const { issues } = coercer;
    const cut = coercer.coerce(this.node, this.prepare(result, original) ?? null);
    if (issues.list.length > 0) issues.keepOnly();
    return { value: await this.check(cut, issues), issues };
  }
}

function checkWith(validate: Validator): Check {
  return (value, issues) => (validate(value, issues) ? value : undefined);
}
