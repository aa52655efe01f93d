import { isJsonObject, mapItems, mapValues } from '../../utils/json.js';
import { listsByName, type Shape, someShape } from './shape.js';

type Rename = (value: unknown) => unknown;

/** Swaps numeric enum members and their names in plain JSON, and changes nothing else. */
export function compileEnumRenaming(shape: Shape, target: 'names' | 'values'): Rename {
  return someShape(shape, listsByName) ? (value) => rename(shape, value, target) : (value) => value;
}

function rename(shape: Shape | undefined, value: unknown, target: 'names' | 'values'): unknown {
  switch (shape?.kind) {
    case 'enum': {
      const [from, to] = target === 'names' ? [shape.values, shape.listed] : [shape.listed, shape.values];
      return to[from.indexOf(value)] ?? value;
    }
    case 'array':
    case 'tuple': {
      const at = (index: number): Shape | undefined =>
        shape.kind === 'array' ? shape.items : (shape.elements[index] ?? shape.rest);
      return Array.isArray(value)
        ? mapItems(value, (item, index) => rename(at(index), item, target), null)
        : value;
    }
    case 'record':
    case 'object': {
      const at = (key: string): Shape | undefined =>
        shape.kind === 'record'
          ? shape.values
          : shape.model.fields.find((field) => field.name === key)?.shape;
      return isJsonObject(value)
        ? mapValues(value, (child, key) => rename(at(key), child, target), null)
        : value;
    }
    case 'union':
      return rename(
        shape.options.find((option) => isTaggedAs(option, value)),
        value,
        target,
      );
    default:
      return value;
  }
}

/** Whether the value belongs to this option of a union, as far as its enum members tell. */
function isTaggedAs(shape: Shape, value: unknown): boolean {
  if (shape.kind === 'enum') return shape.values.includes(value) || shape.listed.includes(value);
  if (shape.kind === 'array' || shape.kind === 'tuple') return Array.isArray(value);
  if (!isJsonObject(value)) return false;
  if (shape.kind !== 'object') return shape.kind === 'record';
  return shape.model.fields.every(({ name, required, shape: field }) =>
    value[name] == null
      ? !required || field.nullable
      : field.kind !== 'enum' || isTaggedAs(field, value[name]),
  );
}
