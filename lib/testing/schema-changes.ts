import { canonicalJson, isJsonObject, type JsonObject } from '../utils/json.js';

/** `narrower` and `wider` say whether fewer or more values now fit. */
export interface SchemaChange {
  readonly effect: 'narrower' | 'wider' | 'incompatible' | 'harmless';
  readonly text: string;
}

const WORDING = ['title', 'description', 'examples', 'deprecated', '$comment', '$schema'];
const STRUCTURE = [
  'type',
  'anyOf',
  'oneOf',
  'properties',
  'required',
  'items',
  'additionalProperties',
  'enum',
  'const',
  '$defs',
];
const ANY = ['string', 'number', 'boolean', 'object', 'array', 'null'];

const same = (a: unknown, b: unknown): boolean => canonicalJson(a ?? null) === canonicalJson(b ?? null);
const mapOf = (value: unknown): Map<string, unknown> => new Map(Object.entries(value ?? {}));
const choicesOf = (schema: JsonObject): unknown[] | undefined =>
  'const' in schema ? [schema.const] : (schema.enum as unknown[] | undefined);
const typeOf = ({ type, $ref }: JsonObject): string => String($ref ?? (type === 'integer' ? 'number' : type));

/** One schema for each type that it allows, however it spells that. */
function branchesOf(schema: unknown): JsonObject[] {
  if (schema === false) return [];
  const { anyOf, oneOf, $defs: _defs, ...own } = isJsonObject(schema) ? schema : ({} as JsonObject);
  const options = (anyOf ?? oneOf) as unknown[] | undefined;
  if (options) return options.flatMap(branchesOf).map((branch) => ({ ...own, ...branch }));
  const implied = choicesOf(own)?.map((choice) => (choice === null ? 'null' : typeof choice));
  return own.$ref
    ? [own]
    : [...new Set([own.type ?? implied ?? ANY].flat())].map((type) => ({ ...own, type }));
}

/** What tells the objects of a union apart. */
function tagOf(branch: JsonObject): string {
  const fixed = [['', branch], ...mapOf(branch.properties)].filter(
    ([, field]) => choicesOf(field as JsonObject)?.length === 1,
  );
  return canonicalJson([
    typeOf(branch),
    fixed.map(([name, field]) => [name, choicesOf(field as JsonObject)]),
  ]);
}

/** Every difference between two JSON Schemas. One that it cannot judge is `incompatible`. */
export function changesBetween(before: unknown, after: unknown, path: string): SchemaChange[] {
  if (same(before, after)) return [];
  const changes: SchemaChange[] = [];
  const [old, unmatched] = [new Set(branchesOf(before)), new Set(branchesOf(after))];
  for (const keyOf of [canonicalJson, tagOf, typeOf]) {
    for (const branch of old) {
      const twin = [...unmatched].find((other) => keyOf(other) === keyOf(branch));
      if (twin && old.delete(branch) && unmatched.delete(twin))
        changes.push(...changesInBranch(branch, twin, path));
    }
  }
  for (const branch of old)
    changes.push({ effect: 'narrower', text: `${path} can no longer be ${describe(branch)}` });
  for (const branch of unmatched)
    changes.push({ effect: 'wider', text: `${path} can now be ${describe(branch)}` });
  const definitions = mapOf((after as JsonObject | undefined)?.$defs);
  for (const [name, definition] of mapOf((before as JsonObject | undefined)?.$defs))
    if (definitions.has(name))
      changes.push(...changesBetween(definition, definitions.get(name), `${path} (${name})`));
  return changes;
}

const describe = (branch: JsonObject): string =>
  choicesOf(branch)
    ?.map((choice) => JSON.stringify(choice))
    .join(', ') ?? String(branch.$ref ?? branch.type);

function changesInBranch(before: JsonObject, after: JsonObject, path: string): SchemaChange[] {
  const changes: SchemaChange[] = [];
  const note = (effect: SchemaChange['effect'], text: string): void =>
    void changes.push({ effect, text: `${path} ${text}` });
  if (before.type !== after.type)
    note(after.type === 'integer' ? 'narrower' : 'wider', `is now ${String(after.type)}`);
  const [was, is] = [choicesOf(before), choicesOf(after)];
  const lacking = (all: unknown[], some: unknown[]): unknown[] =>
    all.filter((choice) => !some.some((other) => same(choice, other)));
  if (!was !== !is)
    note(
      is ? 'narrower' : 'wider',
      is ? `is now limited to ${describe(after)}` : 'is no longer limited to a list',
    );
  for (const choice of was && is ? lacking(was, is) : [])
    note('narrower', `can no longer be ${JSON.stringify(choice)}`);
  for (const choice of was && is ? lacking(is, was) : [])
    note('wider', `can now be ${JSON.stringify(choice)}`);
  for (const keyword of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [from, to] = [before[keyword], after[keyword]];
    if (STRUCTURE.includes(keyword) || same(from, to)) continue;
    if (WORDING.includes(keyword)) note('harmless', `has another ${keyword}`);
    else
      note(
        effectOf(keyword, from, to),
        `has ${keyword} ${JSON.stringify(to) ?? 'none'}, which was ${JSON.stringify(from) ?? 'none'}`,
      );
  }
  if (before.type === 'array') changes.push(...changesBetween(before.items, after.items, `${path}[]`));
  if (before.type === 'object') changes.push(...changesInFields(before, after, path));
  return changes;
}

function effectOf(keyword: string, from: unknown, to: unknown): SchemaChange['effect'] {
  if (keyword === 'default') return from === undefined ? 'harmless' : 'incompatible';
  if (from === undefined || to === undefined) return to === undefined ? 'wider' : 'narrower';
  const bound = /^(?:exclusive)?(min|max)/i.exec(keyword)?.[1]?.toLowerCase();
  if (!bound) return 'incompatible';
  return (bound === 'min') === Number(to) > Number(from) ? 'narrower' : 'wider';
}

function changesInFields(before: JsonObject, after: JsonObject, path: string): SchemaChange[] {
  const [was, is] = [mapOf(before.properties), mapOf(after.properties)];
  const needs = ({ required = [] }: JsonObject, name: string): boolean =>
    (required as string[]).includes(name);
  const changes = [...new Set([...was.keys(), ...is.keys()])].flatMap((name): SchemaChange[] => {
    const field = `${path}.${name}`;
    const isRequired = needs(after, name);
    if (!is.has(name)) return [{ effect: 'incompatible', text: `${field} is gone` }];
    if (!was.has(name))
      return [
        {
          effect: isRequired ? 'narrower' : 'harmless',
          text: `${field} is new${isRequired ? ', and required' : ''}`,
        },
      ];
    const own = changesBetween(was.get(name), is.get(name), field);
    if (needs(before, name) === isRequired) return own;
    return [
      {
        effect: isRequired ? 'narrower' : 'wider',
        text: `${field} is now ${isRequired ? 'required' : 'optional'}`,
      },
      ...own,
    ];
  });
  const [from = true, to = true] = [before.additionalProperties, after.additionalProperties];
  if (from === false && to !== false)
    return [...changes, { effect: 'harmless', text: `${path} can now have other fields` }];
  if (from !== false && to === false)
    return [...changes, { effect: 'narrower', text: `${path} can no longer have other fields` }];
  return [...changes, ...changesBetween(from, to, `${path}.*`)];
}
