import { DefinitionError } from '../../utils/definition-errors.js';
import { Coercer } from '../json/coercer.js';
import { readSchema } from '../json/schema-node.js';
import { shapeToSchema } from '../shape/shape-to-schema.js';
import type { Field } from '../shape/shape.js';
import { type Evidence, type ShapeContext, shapeOfValue, wireFormOf } from './value-shape.js';

const EXACT = { parsesStrings: false, dropsNulls: false, stripsUnknown: false };

/** One method parameter as a field of the argument object. */
export function argumentField(
  name: string,
  evidence: Evidence,
  context: ShapeContext,
  remedy: string,
  isOptional = false,
  initializer?: unknown,
): Field {
  const { options = {} } = evidence;
  const shape = shapeOfValue(evidence, context, remedy);
  const fallback = wireFormOf(options.default, shape);
  if (fallback !== undefined) {
    const check = new Coercer(EXACT);
    check.coerce(readSchema(shapeToSchema(shape)), fallback);
    if (check.issues.list.length > 0)
      throw new DefinitionError(check.issues.describe('the default').slice(2));
    shape.keywords = { ...shape.keywords, default: fallback };
  }
  const field = {
    name,
    property: name,
    shape,
    fallback,
    required: options.required ?? !(isOptional || fallback !== undefined),
  };
  return fallback === undefined ? withInitial(field, initializer) : field;
}

/** Publishes a default that the method's own code applies. */
export function withInitial(field: Field, initializer: unknown): Field {
  const initial = wireFormOf(initializer, field.shape);
  return initial === undefined
    ? field
    : {
        ...field,
        initial,
        shape: { ...field.shape, keywords: { ...field.shape.keywords, default: initial } },
      };
}
