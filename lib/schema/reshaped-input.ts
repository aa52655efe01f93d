import type { JsonSchema } from '../protocol/wire-types.js';
import { ProblemList } from '../utils/definition-errors.js';
import { getOwn, isJsonObject, type JsonObject, mapValues } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import { type ArgumentOverride, overrideOf } from './argument-override.js';
import { type ConvertedInput, InputSchema } from './input-schema.js';
import { Coercer, type CoercionMode } from './json/coercer.js';
import { readSchema, type SchemaNode } from './json/schema-node.js';
import { ValidationIssues } from './validation-issues.js';
import type { McpValueOptions, SchemaSource } from './value-options.js';

export interface Reshaping {
  readonly omit?: readonly string[];
  readonly fixed?: JsonObject;
  readonly args?: Readonly<Record<string, McpValueOptions | { schema: SchemaSource }>>;
  /** Those that the endpoint's own URL gives. */
  readonly supplied?: readonly string[];
}

const EXACT: CoercionMode = { parsesStrings: false, dropsNulls: false, stripsUnknown: false };

/** What parsers and transforms may take a key for: `admin_view[]` and `[AdminView]` can both end up as `adminView`. */
const spellingOf = (key: string): string =>
  (/[^[\].]+/.exec(key)?.[0] ?? '').toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** A tool's arguments as its options change them. The method's own schema still checks and builds what comes of that. */
export class ReshapedInput extends InputSchema {
  private readonly hiddenSpellings: ReadonlySet<string>;
  private readonly described: SchemaNode;

  private constructor(
    schema: JsonSchema,
    private readonly inner: InputSchema,
    private readonly reshaping: Required<Reshaping>,
    private readonly overrides: ReadonlyMap<string, ArgumentOverride>,
  ) {
    super(schema, (input) => inner.build(input));
    const { omit, fixed, supplied } = reshaping;
    this.isHandWritten = inner.isHandWritten;
    this.hiddenSpellings = new Set(
      [...omit, ...Object.keys(fixed), ...supplied, '__proto__'].map(spellingOf),
    );
    const properties = Object.fromEntries([...overrides].map(([name, override]) => [name, override.schema]));
    const required = [...overrides].flatMap(([name, { isRequired }]) => (isRequired ? name : []));
    this.described = readSchema({ type: 'object', properties, required, $defs: schema.$defs });
  }

  static of(
    inner: InputSchema,
    { omit = [], fixed = {}, args = {}, supplied: offered = [] }: Reshaping,
  ): InputSchema {
    const supplied = offered.filter((name) => getOwn(inner.properties, name));
    const hidden = [...omit, ...Object.keys(fixed), ...supplied];
    if (hidden.length + Object.keys(args).length === 0) return inner;

    const problems = new ProblemList();
    const {
      required = [],
      additionalProperties,
      $defs,
      ...rest
    } = inner.jsonSchema as JsonSchema & { required?: string[] };
    for (const name of additionalProperties === false ? [...hidden, ...Object.keys(args)] : [])
      if (!getOwn(inner.properties, name))
        problems.add(
          `"${name}" is not an argument; the arguments are ${Object.keys(inner.properties).join(', ') || '(none)'}`,
        );
    for (const name of omit)
      if (required.includes(name) && !(name in fixed))
        problems.add(`omit: "${name}" is required, so give its value in fixed`);
    for (const [name, value] of Object.entries(fixed))
      if (JSON.stringify(value) === undefined) problems.add(`fixed: "${name}" must be a JSON value`);
    const given = JSON.parse(JSON.stringify(fixed)) as JsonObject;
    const { issues } = inner.convert(given, { ...EXACT, stripsUnknown: true });
    issues.list = issues.list.filter(({ path }) => path[0]! in given);
    if (issues.list.length > 0) problems.add(`fixed: ${issues.describe('').slice(2)}`);

    const overrides = new Map<string, ArgumentOverride>();
    for (const [name, options] of Object.entries(args))
      if (!hidden.includes(name))
        problems.attempt(`args.${name}`, () =>
          overrides.set(name, overrideOf(options, getOwn(inner.properties, name) ?? {}, inner.jsonSchema)),
        );
    problems.throwIfAny();

    const shown = mapValues(
      inner.properties,
      (property, name) => (hidden.includes(name) ? undefined : property),
      null,
    );
    const changed = [...overrides];
    const stillRequired = [...new Set([...required, ...overrides.keys()])].filter((name) => {
      const { isRequired, fallback } = overrides.get(name) ?? {};
      return !hidden.includes(name) && fallback === undefined && (isRequired || required.includes(name));
    });
    const definitions = Object.assign(
      {},
      $defs,
      ...changed.map(([, override]) => override.$defs),
    ) as JsonObject;
    const schema = {
      ...rest,
      properties: {
        ...shown,
        ...Object.fromEntries(changed.map(([name, override]) => [name, override.schema])),
      },
      ...(stillRequired.length > 0 && { required: stillRequired }),
      ...(additionalProperties !== undefined && { additionalProperties }),
      ...(Object.keys(definitions).length > 0 && { $defs: definitions }),
    };
    return new ReshapedInput(schema, inner, { omit, fixed: given, args, supplied }, overrides);
  }

  override convert(given: unknown, mode: CoercionMode): ConvertedInput {
    const coercer = new Coercer(mode);
    const own = coercer.coerce(this.described, given ?? {});
    const { issues } = coercer;
    const keep = (value: unknown, key: string): unknown => {
      const isDeclared = !!getOwn(this.properties, key);
      if (isDeclared && key !== this.inner.spreadArgument) return value;
      // Its keys are passed on as arguments of their own.
      const spread = isDeclared ? coercer.coerce(ANY_OBJECT, value ?? {}) : { [key]: value };
      const isHidden = Object.keys(spread as object).some((name) =>
        this.hiddenSpellings.has(spellingOf(name)),
      );
      if (!isHidden && (isDeclared || this.jsonSchema.additionalProperties !== false)) return value;
      if (!mode.stripsUnknown)
        issues.add(
          'unknown',
          () => `is not known; the valid keys are ${Object.keys(this.properties).join(', ') || '(none)'}`,
          key,
        );
      return undefined;
    };
    const value = {
      ...mapValues(isJsonObject(own) ? own : {}, keep, null),
      ...structuredClone(this.reshaping.fixed),
    };
    for (const name of this.reshaping.supplied)
      if (mode.supplied?.[name] !== undefined) value[name] = mode.supplied[name];
    for (const [name, { fallback }] of this.overrides)
      if (fallback !== undefined && value[name] === undefined) value[name] = structuredClone(fallback);
    const converted = this.inner.convert(value, mode.supplied ? { ...mode, parsesStrings: true } : mode);
    return issues.list.length > 0 ? { value: converted.value, issues, isRefused: true } : converted;
  }

  override withDefaults(args: JsonObject): JsonObject {
    return this.inner.withDefaults(args);
  }

  override build(input: ConvertedInput): MaybePromise<unknown> {
    if (input.isRefused) return undefined;
    if (this.overrides.size === 0) return super.build(input);
    return this.checkOverrides(input).then((isValid) => (isValid ? super.build(input) : undefined));
  }

  private async checkOverrides({ value, issues }: ConvertedInput): Promise<boolean> {
    const before = issues.list.length;
    for (const [name, { check }] of this.overrides) {
      const found = new ValidationIssues();
      if (getOwn(value, name) !== undefined) await check(value[name], found);
      found.nest(0, name);
      issues.list.push(...found.list);
    }
    return issues.list.length === before;
  }
}

const ANY_OBJECT = readSchema({ type: 'object' });
