import { getOwn, isJsonObject, type JsonObject } from '../../utils/json.js';
import { type SchemaNode, typeOf } from './schema-node.js';

const TAG_WEIGHT = 1000;

/** Whether a value could be this branch of a union. It looks one level down, so choosing never backtracks. */
export function couldBe(node: SchemaNode, value: unknown, toleratesUnknown = false): boolean {
  if (!admits(node, value)) return false;
  if (node.branches) return node.branches.some((branch) => couldBe(branch, value, toleratesUnknown));
  if (Array.isArray(value)) {
    const first = node.prefixItems[0] ?? node.items;
    return value.length === 0 || !first || admits(first, value[0]);
  }
  if (!isJsonObject(value) || !node.properties) return true;
  const isOpen = toleratesUnknown || node.additional !== false || node.patterns.length > 0;
  return (
    node.required.every((name) => getOwn(value, name) !== undefined) &&
    Object.keys(value).every((key) => {
      const property = node.properties!.get(key);
      if (!property) return isOpen;
      return admits(property, value[key]) || (value[key] == null && !node.required.includes(key));
    })
  );
}

function admits(node: SchemaNode, value: unknown): boolean {
  return (node.types & typeOf(value)) !== 0 && (!node.choices || node.choices.has(value));
}

/** The branches that the value most resembles: by its tags first, then by how many of its keys they declare. */
export function closestBranches(branches: readonly SchemaNode[], value: unknown): readonly SchemaNode[] {
  if (branches.length < 2 || !isJsonObject(value)) return branches;
  const scores = branches.map((branch) => resemblance(branch, value));
  const best = Math.max(...scores);
  return branches.filter((_, index) => scores[index] === best);
}

function resemblance(node: SchemaNode, value: JsonObject): number {
  let score = 0;
  for (const [name, property] of node.properties ?? []) {
    const given = getOwn(value, name);
    if (given !== undefined) score += property.choices?.has(given) ? TAG_WEIGHT : 1;
  }
  return score;
}
