import { LIMITS } from '../../protocol/limits.js';
import { countValues } from '../../utils/json-values.js';
import { getOwn, type JsonObject, mapItems, mapValues, quote } from '../../utils/json.js';
import { ValidationIssues } from '../validation-issues.js';
import { closestBranches, couldBe } from './branches.js';
import { parseLossless } from './lossless.js';
import { describeTypes, type SchemaNode, TYPE, typeOf } from './schema-node.js';
import { compileSettledTest } from './settled.js';

export interface CoercionMode {
  /** Read a string as the JSON of the declared type, and an empty one as absent. */
  readonly parsesStrings: boolean;
  /** Read `null` in an optional field as absent. */
  readonly dropsNulls: boolean;
  readonly stripsUnknown: boolean;
  /** Leave presence and choices to whoever gets the value. */
  readonly checksTypesOnly?: boolean;
  /** The variables of the endpoint's URL, for the arguments that take them. */
  readonly supplied?: Readonly<Record<string, string>>;
}

/** For a URI's variables and a form's fields, which may all be strings, and more than the method binds. */
export const FROM_TEXT: CoercionMode = { parsesStrings: true, dropsNulls: true, stripsUnknown: true };

/**
 * One pass that converts a value towards its schema and notes where its structure still differs.
 * It never throws and never changes its input: what needs no change is shared, the rest is copied.
 */
export class Coercer {
  readonly issues = new ValidationIssues();

  /** `room` is how many more values may come out of strings, which the limit on a message does not see. */
  constructor(
    private readonly mode: CoercionMode,
    private readonly room: { values: number } = { values: LIMITS.valuesInText },
  ) {}

  coerce(node: SchemaNode, given: unknown): unknown {
    let value = node.namesByValue ? nameOf(node, given) : given;
    let type = typeOf(value);
    if (!(node.types & type)) {
      value = type === TYPE.string && this.mode.parsesStrings ? this.parse(given as string, node) : undefined;
      if (value === undefined) return this.contradict(node, given);
      type = typeOf(value);
    }
    if (node.branches) return this.coerceUnion(node.branches, value);
    if (type === TYPE.object) return this.coerceObject(node, value as JsonObject);
    if (type === TYPE.array) return mapItems(value as unknown[], this.coerceItem, node);
    if (node.choices && !node.choices.has(value)) this.refuseChoice([...node.choices]);
    else if (type === TYPE.integer && !Number.isSafeInteger(value) && !(node.types & TYPE.fraction)) {
      this.issues.add(
        'constraint',
        () => `must be within ±${Number.MAX_SAFE_INTEGER}, where integers are exact`,
      );
    }
    return value;
  }

  private parse(text: string, node: SchemaNode): unknown {
    if (text[0] !== '[' && text[0] !== '{') return parseLossless(text, node.types);
    if (!(node.types & (TYPE.array | TYPE.object))) return undefined;
    this.room.values -= countValues(text, this.room.values);
    return this.room.values < 0 ? undefined : parseLossless(text, node.types);
  }

  private contradict(node: SchemaNode, value: unknown): unknown {
    const received = typeof value === 'string' ? `the string ${quote(value)}` : describeTypes(typeOf(value));
    this.issues.add(
      'type',
      () => `expected ${describeExpectation(node)}, received ${received || 'a number out of range'}`,
    );
    return value;
  }

  private refuseChoice(choices: unknown[]): void {
    if (this.mode.checksTypesOnly) return;
    this.issues.add('choice', () => `must be one of ${listChoices(choices)}`);
  }

  private coerceObject(node: SchemaNode, value: JsonObject): JsonObject {
    if ((node.isSettled ??= compileSettledTest(node))(value)) return value;
    const result = mapValues(value, this.coerceProperty, node);
    for (const name of this.mode.checksTypesOnly ? [] : node.required) {
      if (Object.hasOwn(result, name)) continue;
      const property = node.properties?.get(name);
      this.issues.add(
        'missing',
        () => `is required${property ? ` (${describeExpectation(property)})` : ''}`,
        name,
      );
    }
    return result;
  }

  private readonly coerceProperty = (value: unknown, key: string, parent: SchemaNode): unknown => {
    const node =
      parent.properties?.get(key) ??
      parent.patterns.find(([pattern]) => pattern.test(key))?.[1] ??
      parent.additional;
    if (node === true || value === undefined) return value;
    if (node === false) return this.dropUnknown(parent, key);
    const isBlank =
      value === null
        ? this.mode.dropsNulls && !(node.types & TYPE.null)
        : value === '' && this.mode.parsesStrings && !(node.types & TYPE.string);
    if (isBlank && node.isInUpdate) return this.refuseBlank(value, key);
    if (isBlank && parent.properties?.has(key) && !parent.required.includes(key)) return undefined;
    return this.coerceChild(node, value, key);
  };

  private readonly coerceItem = (item: unknown, index: number, parent: SchemaNode): unknown => {
    const node = index < parent.prefixItems.length ? parent.prefixItems[index] : parent.items;
    return node ? this.coerceChild(node, item, index) : item;
  };

  private coerceChild(node: SchemaNode, value: unknown, key: string | number): unknown {
    const mark = this.issues.list.length;
    const result = this.coerce(node, value);
    if (this.issues.list.length > mark) this.issues.nest(mark, key);
    return result;
  }

  /** It may mean "clear it", and then dropping it would report a change that was not made. */
  private refuseBlank(value: unknown, key: string): unknown {
    const word = (): string =>
      `cannot be ${JSON.stringify(value)}, because it is not nullable and so cannot be cleared; leave it out to keep its value`;
    this.issues.add('blank', word, key);
    return undefined;
  }

  private dropUnknown(parent: SchemaNode, key: string): undefined {
    if (this.mode.stripsUnknown) return undefined;
    const valid = (): string => [...(parent.properties?.keys() ?? [])].join(', ') || '(none)';
    this.issues.add('unknown', () => `is not known; the valid keys are ${valid()}`, key);
    return undefined;
  }

  private coerceUnion(branches: readonly SchemaNode[], value: unknown): unknown {
    const { stripsUnknown } = this.mode;
    const typed = branches.filter((branch) => branch.types & typeOf(value));
    if (typed.length === 1) return this.coerce(typed[0]!, value);
    const possible = typed.filter((branch) => couldBe(branch, value, stripsUnknown));
    if (possible.length === 1) return this.coerce(possible[0]!, value);
    // With several left, the validator decides. Only stripping has to pick one here.
    if (possible.length > 1)
      return stripsUnknown ? this.coerce(closestBranches(possible, value)[0]!, value) : value;
    const closest = closestBranches(typed, value);
    if (closest.length === 1) return this.coerce(closest[0]!, value);
    if (typed.every((branch) => branch.choices))
      this.refuseChoice(typed.flatMap((branch) => [...branch.choices!]));
    else if (!this.mode.checksTypesOnly)
      this.issues.add('constraint', () => describeForms(typed, value as JsonObject));
    return value;
  }
}

/** A numeric enum is listed by name, and a model sends back the number that it saw in a result. */
function nameOf({ namesByValue, types, choices }: SchemaNode, value: unknown): unknown {
  const isNumeral =
    typeof value === 'number'
      ? !(types & TYPE.integer)
      : typeof value === 'string' && choices?.has(value) === false;
  return (isNumeral ? namesByValue!.get(String(value)) : undefined) ?? value;
}

function listChoices(choices: unknown[]): string {
  return choices.map((choice) => JSON.stringify(choice)).join(', ');
}

function describeExpectation(node: SchemaNode): string {
  return node.choices ? `one of ${listChoices([...node.choices])}` : describeTypes(node.types);
}

function describeForms(branches: readonly SchemaNode[], value: JsonObject): string {
  const tag = [...(branches[0]?.properties?.keys() ?? [])].find((name) =>
    branches.every(({ properties }) => properties?.get(name)?.choices?.has(getOwn(value, name)) === false),
  );
  if (tag === undefined) return 'matches none of the allowed forms';
  return `${tag} must be one of ${listChoices(branches.flatMap(({ properties }) => [...properties!.get(tag)!.choices!]))}`;
}
