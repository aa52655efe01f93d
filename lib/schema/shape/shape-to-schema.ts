import type { JsonSchema } from '../../protocol/wire-types.js';
import { IN_UPDATE, NAMES_BY_VALUE } from '../json/schema-node.js';
import { childrenOf, listsByName, type ObjectModel, type Shape, someShape } from './shape.js';

const ANNOTATIONS: readonly string[] = ['title', 'description', 'default', 'examples', 'deprecated'];

/** Writes the plainest schema that says the same, since one that a client dislikes can cost the user every tool. */
export function shapeToSchema(root: Shape): JsonSchema {
  const names = new Map<ObjectModel, string>();
  const $defs: Record<string, JsonSchema> = {};

  function describe(shape: Shape): JsonSchema {
    const schema = { ...structureOf(shape), ...shape.keywords, ...shape.constraints };
    if (!shape.nullable || shape.kind === 'any') return schema;
    const entries = Object.entries(schema);
    const inner: JsonSchema = { ...schema };
    for (const keyword of ANNOTATIONS) delete inner[keyword];
    const outer = Object.fromEntries(entries.filter(([keyword]) => ANNOTATIONS.includes(keyword)));
    return {
      anyOf: [...(shape.kind === 'union' ? (inner.anyOf as JsonSchema[]) : [inner]), { type: 'null' }],
      ...outer,
    };
  }

  function structureOf(shape: Shape): JsonSchema {
    switch (shape.kind) {
      case 'any':
        return {};
      case 'date':
        return { type: 'string', format: 'date-time' };
      case 'enum':
        return {
          ...describeEnum(shape.listed, shape.titles),
          ...(listsByName(shape) && {
            [NAMES_BY_VALUE]: new Map(
              shape.values.map((value, index) => [String(value), shape.listed[index]]),
            ),
          }),
        };
      case 'array':
        return { type: 'array', items: describe(shape.items) };
      case 'tuple':
        return {
          type: 'array',
          prefixItems: shape.elements.map(describe),
          // Clients that do not know `prefixItems` still find the element types here.
          items: shape.rest ? describe(shape.rest) : anyOf(shape.elements.map(describe)),
          ...tupleLength(shape),
        };
      case 'record':
        return {
          type: 'object',
          additionalProperties: shape.values.kind === 'any' ? true : describe(shape.values),
        };
      case 'union':
        return { anyOf: shape.options.map(describe) };
      case 'object':
        return shape !== root && isRecursive(shape) ? refer(shape.model) : describeObject(shape.model);
      default:
        return { type: shape.kind };
    }
  }

  function describeObject({ fields, isUpdate, isOpen = false }: ObjectModel): JsonSchema {
    const mark = isUpdate ? { [IN_UPDATE]: true } : {};
    const required = fields.filter((field) => field.required).map((field) => field.name);
    return {
      type: 'object',
      properties: Object.fromEntries(
        fields.map((field) => [field.name, { ...describe(field.shape), ...mark }]),
      ),
      ...(required.length > 0 && { required }),
      additionalProperties: isOpen,
    };
  }

  function refer(model: ObjectModel): JsonSchema {
    if (!names.has(model)) {
      const base = model.name.replace(/\W+/g, '_') || 'Item';
      const name = [...names.values()].includes(base) ? `${base}${names.size + 1}` : base;
      names.set(model, name);
      $defs[name] = describeObject(model);
    }
    return { $ref: `#/$defs/${names.get(model)}` };
  }

  const schema = describe(root);
  return names.size > 0 ? { ...schema, $defs } : schema;
}

export function tupleLength({ minLength, elements, rest }: Shape & { kind: 'tuple' }): JsonSchema {
  return { minItems: minLength, ...(!rest && { maxItems: elements.length }) };
}

function isRecursive(shape: Shape & { kind: 'object' }): boolean {
  const isSame = (other: Shape): boolean => other.kind === 'object' && other.model === shape.model;
  return childrenOf(shape).some((child) => someShape(child, isSame));
}

export function anyOf(schemas: JsonSchema[]): JsonSchema {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
}

function describeEnum(listed: unknown[], titles: Record<string, string> | undefined): JsonSchema {
  if (titles) {
    return {
      type: 'string',
      oneOf: listed.map((value) => ({ const: value, title: titles[String(value)] ?? value })),
    };
  }
  const typeName = (value: unknown): string => {
    if (typeof value !== 'number') return value === null ? 'null' : typeof value;
    return listed.every((other) => typeof other !== 'number' || Number.isInteger(other))
      ? 'integer'
      : 'number';
  };
  return anyOf(
    listed
      .map(typeName)
      .map((type) => ({ type, enum: [...new Set(listed)].filter((value) => typeName(value) === type) })),
  );
}
