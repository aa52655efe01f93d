import { ValidationTypes } from 'class-validator';
import type { JsonSchema } from '../../protocol/wire-types.js';
import type { Direction } from '../class-metadata/transformer-metadata.js';
import { fillMessage, isCondition, type Rule, validatorsOf } from '../class-metadata/validator-metadata.js';
import { isPortable } from '../json/patterns.js';
import { enumShape, type ScalarKind, type Shape } from '../shape/shape.js';

const names = (list: string): ReadonlySet<string | undefined> => new Set(list.trim().split(/\s+/));

const STRING_RULES = names(`
  isString minLength maxLength isLength matches contains notContains isAlpha isAlphanumeric isAscii isBase32
  isBase58 isBase64 isBIC isBooleanString isBtcAddress isByteLength isCreditCard isCurrency isDataURI isDateString
  isDecimal isEAN isEmail isEthereumAddress IsFirebasePushId isFqdn isFullWidth isHalfWidth isHash isHexadecimal
  isHexColor isHSL isIBAN isIdentityCard isIp isIsbn isIsin isISO31661Alpha2 isISO31661Alpha3 isISO31661Numeric
  isISO4217CurrencyCode isISO6391 isIso8601 isISRC isISSN isJson isJwt isLatLong isLocale isLowercase isMacAddress
  isMagnetURI isMilitaryTime isMimeType isMobilePhone isMongoId isMultibyte isNumberString isOctal isPassportNumber
  isPhoneNumber isPort isPostalCode isRFC3339 isRgbColor isSemVer isStrongPassword isSurrogatePair isTaxId
  isTimeZone isUppercase isUrl isUuid isVariableWidth`);
const ARRAY_RULES = names(
  'isArray arrayMinSize arrayMaxSize arrayNotEmpty arrayUnique arrayContains arrayNotContains',
);
const TYPE_RULES = names(
  'isString isInt isNumber isBoolean isDate isArray isObject isEnum isIn equals isInstance',
);
const WORDED_RULES = names(
  'notEquals isNotIn isLatitude isLongitude arrayContains arrayNotContains isNotEmptyObject',
);
const RULES_THAT_ADMIT_ABSENCE = names('isEmpty notEquals isNotIn');

const KINDS: readonly (readonly [ScalarKind, ReadonlySet<string | undefined>])[] = [
  ['integer', names('isInt')],
  ['number', names('isNumber min max isPositive isNegative isDivisibleBy')],
  ['boolean', names('isBoolean')],
  ['date', names('isDate minDate maxDate')],
  ['string', STRING_RULES],
];

/** A format is stricter than its validator in places, which guides a model but would fail a correct result. */
const INPUT_FORMATS: Readonly<Record<string, string>> = {
  isEmail: 'email',
  isUuid: 'uuid',
  isUrl: 'uri',
  isDateString: 'date-time',
  isIso8601: 'date-time',
  isRFC3339: 'date-time',
};

export const impliesArray = (rule: Rule): boolean => !rule.each && ARRAY_RULES.has(rule.name);

export const impliesObject = (rule: Rule): boolean =>
  rule.name === 'isObject' || rule.name === 'isNotEmptyObject';

export function refusesAbsence(rule: Rule): boolean {
  return (
    !isCondition(rule) &&
    rule.type !== ValidationTypes.WHITELIST &&
    !rule.validateIf &&
    !RULES_THAT_ADMIT_ABSENCE.has(rule.name)
  );
}

export function shapeFromRules(rules: readonly Rule[]): Shape | undefined {
  const choice = rules.find(({ name }) => name === 'isEnum' || name === 'isIn' || name === 'equals');
  if (choice)
    return enumShape(choice.name === 'equals' ? choice.constraints : (choice.constraints[0] as object));
  const kind = KINDS.find(([, known]) => rules.some(({ name }) => known.has(name)))?.[0];
  return kind && { kind };
}

/** Says what the rules enforce: as keywords where clients agree on their meaning, otherwise in words. */
export function describeRules(
  rules: readonly Rule[],
  shape: Shape,
  direction: Direction,
): { keywords: JsonSchema; notes: string[] } {
  const keywords: JsonSchema = {};
  const notes: string[] = [];
  for (const rule of rules.filter(({ validateIf, name }) => !validateIf && !TYPE_RULES.has(name))) {
    const format = INPUT_FORMATS[rule.name ?? ''];
    const found = format && direction === 'input' ? { format } : keywordsOf(rule, shape);
    if (found && !(found.pattern && keywords.pattern)) tighten(keywords, found);
    else if (STRING_RULES.has(rule.name) || WORDED_RULES.has(rule.name)) notes.push(inWords(rule));
  }
  return { keywords, notes };
}

function keywordsOf({ name, constraints = [] }: Rule, { kind }: Shape): JsonSchema | undefined {
  const [first, second] = constraints as unknown[];
  if (kind === 'enum') return {};
  switch (name) {
    case 'min':
      return { minimum: first };
    case 'max':
      return { maximum: first };
    case 'isPositive':
      return kind === 'integer' ? { minimum: 1 } : { exclusiveMinimum: 0 };
    case 'isNegative':
      return kind === 'integer' ? { maximum: -1 } : { exclusiveMaximum: 0 };
    case 'isDivisibleBy':
      return { multipleOf: first };
    case 'minLength':
    case 'maxLength':
      return { [name]: first };
    case 'isLength':
      return { minLength: first, maxLength: second };
    case 'isNotEmpty':
      return kind === 'string' ? { minLength: 1 } : {};
    case 'arrayMinSize':
      return { minItems: first };
    case 'arrayMaxSize':
      return { maxItems: first };
    case 'arrayNotEmpty':
      return { minItems: 1 };
    case 'arrayUnique':
      return { uniqueItems: true };
    case 'matches':
      return portablePattern(first as RegExp | string, second as string | undefined);
    default:
      return undefined;
  }
}

function portablePattern(given: RegExp | string, modifiers: string | undefined): JsonSchema | undefined {
  const { source, flags } = typeof given === 'string' ? new RegExp(given, modifiers) : given;
  return !/[^gu]/.test(flags) && isPortable(source) ? { pattern: source } : undefined;
}

function tighten(keywords: JsonSchema, found: JsonSchema): void {
  for (const [keyword, value] of Object.entries(found)) {
    const known = keywords[keyword];
    if (value === undefined) continue;
    if (typeof known !== 'number' || !/^m(in|ax)/.test(keyword)) keywords[keyword] = value;
    else keywords[keyword] = Math[keyword.startsWith('min') ? 'max' : 'min'](known, value as number);
  }
}

function inWords(rule: Rule): string {
  const { constraints } = rule;
  const args = { targetName: '', property: '', object: {}, value: undefined, constraints };
  const template = validatorsOf(rule)[0]!.defaultMessage!(args);
  const words = fillMessage(template.replace(/^(each value in )?\$property /, ''), args);
  return `${words[0]!.toUpperCase()}${words.slice(1)}.`;
}
