import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import type { Ajv2020 } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';
import type { JsonSchema } from '../../protocol/wire-types.js';
import { DefinitionError } from '../../utils/definition-errors.js';
import lazy from '../../utils/lazy.cjs';
import type { ValidationIssues, PathKey } from '../validation-issues.js';
import { compilePattern } from './patterns.js';

/** Checks a value, and says why it fails if given somewhere to say it. */
export type Validator = (value: unknown, issues?: ValidationIssues) => boolean;

const AJV_OPTIONS: Options = {
  strict: false,
  strictNumbers: true,
  allErrors: true,
  logger: false,

  code: { regExp: Object.assign((source: string) => compilePattern(source), { code: 'compilePattern' }) },
};
const LARGEST_EXPLAINED = 100_000;
const DRAFT_07 = /^https?:\/\/json-schema\.org\/draft-07\/schema#?$/;
const DRAFT_2020 = /^https?:\/\/json-schema\.org\/draft\/2020-12\/schema#?$/;
const INHERITED_NAME = new RegExp(`"(${Object.getOwnPropertyNames(Object.prototype).join('|')})"`);

/** Forms are often built anew for each question, so validators are found by their text. */
const compiled = new LRUCache<string, ValidateFunction>({ max: 1000 });
const checkers = new Map<typeof Ajv | typeof Ajv2020, Ajv | Ajv2020>();

function compile(
  { $schema = 'https://json-schema.org/draft/2020-12/schema', ...schema }: JsonSchema,
  text: string,
  allErrors: boolean,
): ValidateFunction {
  const isDraft07 = DRAFT_07.test(String($schema));
  const Dialect = isDraft07 ? lazy.ajv().Ajv : lazy.ajv2020().Ajv2020;
  const shared = { ...AJV_OPTIONS, formats: lazy.ajvFormats().fullFormats };
  if (!isDraft07 && !DRAFT_2020.test(String($schema))) {
    throw new Error(`the dialect ${String($schema)} is not supported; use 2020-12 or draft-07`);
  }
  if (!checkers.has(Dialect)) checkers.set(Dialect, new Dialect(shared));
  void checkers.get(Dialect)!.validateSchema(schema, true);
  // An instance keeps all that it compiled, and every `$id` in it, so each schema gets its own.
  const options = {
    ...shared,
    allErrors,
    meta: false,
    validateSchema: false,
    ownProperties: INHERITED_NAME.test(text),
  };
  return new Dialect(options).compile(schema);
}

export function compileValidator(schema: JsonSchema): Validator {
  const text = JSON.stringify(schema);
  let validate = compiled.get(text);
  try {
    if (!validate) compiled.set(text, (validate = compile(schema, text, false)));
  } catch (error) {
    throw new DefinitionError(`the JSON Schema is not valid: ${(error as Error).message}`);
  }
  let explain: ValidateFunction | undefined;
  return (value, issues) => {
    if (validate(value)) return true;
    if (!issues) return false;
    // Every error of a large value could take many times the value's memory, so it gets only the first.
    const isSmall = JSON.stringify(value ?? null).length < LARGEST_EXPLAINED;
    const reporter = isSmall ? (explain ??= compile(schema, text, true)) : validate;
    reporter(value);
    for (const error of reporter.errors!) report(error, issues);
    if (!isSmall) issues.hasMore = true;
    reporter.errors = null;
    return false;
  };
}

/** For schemas that we generated: compiling a thousand of them would slow the boot. */
export function lazyValidator(schema: JsonSchema): Validator {
  let validate: Validator | undefined;
  return (value, issues) => (validate ??= compileValidator(schema))(value, issues);
}

function report({ instancePath, keyword, params, message }: ErrorObject, issues: ValidationIssues): void {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((token): PathKey =>
      /^\d{1,9}$/.test(token) ? Number(token) : token.replaceAll('~1', '/').replaceAll('~0', '~'),
    );
  const unknownKey: string | undefined = params.additionalProperty ?? params.unevaluatedProperty;
  if (keyword === 'required') issues.add('missing', () => 'is required', ...path, params.missingProperty);
  else if (unknownKey !== undefined) issues.add('unknown', () => 'is not known', ...path, unknownKey);
  else if (keyword === 'enum' || keyword === 'const') {
    issues.add(
      'choice',
      () => `must be one of ${JSON.stringify(params.allowedValues ?? [params.allowedValue]).slice(1, -1)}`,
      ...path,
    );
  } else if (keyword !== 'if') issues.add('constraint', () => message ?? 'is not valid', ...path);
}
