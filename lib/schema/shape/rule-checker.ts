import {
  type ValidationArguments,
  ValidationTypes,
  type ValidatorConstraintInterface,
} from 'class-validator';
import { isThenable } from '../../utils/maybe-promise.js';
import { fillMessage, type Rule, validatorsOf } from '../class-metadata/validator-metadata.js';
import { type Bind, literal, unrolled } from '../unrolled.js';
import type { ValidationIssues } from '../validation-issues.js';
import { type Field, type ObjectModel, type Shape, someShape } from './shape.js';

/** Calls class-validator's own rule functions on a built value, from a plan made once for each class. */
export type RuleChecker = (value: unknown, issues: ValidationIssues) => void;

const objectCheckers = new WeakMap<ObjectModel, RuleChecker>();

const fieldsOf = (model: ObjectModel): Field[] => [...model.fields, ...(model.computed ?? [])];
const hasRules = (shape: Shape): boolean =>
  shape.kind === 'object' && fieldsOf(shape.model).some((field) => field.rules?.length);

export function compileRuleChecker(shape: Shape): RuleChecker | undefined {
  if (!someShape(shape, hasRules)) return undefined;
  switch (shape.kind) {
    case 'object':
      return objectCheckers.get(shape.model) ?? compileObject(shape.model);
    case 'array':
      return compileEntries([], compileRuleChecker(shape.items));
    case 'tuple':
      return compileEntries(
        shape.elements.map(compileRuleChecker),
        shape.rest && compileRuleChecker(shape.rest),
      );
    case 'record':
      return compileEntries([], compileRuleChecker(shape.values));
    case 'union':
      return compileUnion(shape.options);
    default:
      return undefined;
  }
}

function compileEntries(first: (RuleChecker | undefined)[], rest: RuleChecker | undefined): RuleChecker {
  return (value, issues) => {
    if (typeof value !== 'object' || value === null) return;
    const visit = (item: unknown, key: string | number): void => {
      const mark = issues.list.length;
      (typeof key === 'number' && key < first.length ? first[key] : rest)?.(item, issues);
      if (issues.list.length > mark) issues.nest(mark, key);
    };
    if (Array.isArray(value) || value instanceof Map) value.forEach(visit);
    else if (value instanceof Set) [...value].forEach(visit);
    else for (const [key, item] of Object.entries(value)) visit(item, key);
  };
}

function compileUnion(options: Shape[]): RuleChecker {
  const checkers = options.map(compileRuleChecker);
  const classes = options.map((option) => (option.kind === 'object' ? option.model.dto : undefined));
  return (value, issues) => {
    const index = classes.findIndex((dto) => dto && Object.getPrototypeOf(value ?? 0) === dto.prototype);
    if (index >= 0) checkers[index]?.(value, issues);
    else checkers.forEach((check, at) => classes[at] || check?.(value, issues));
  };
}

/** Validators are looked up at first use, since the app may call `useContainer` after the boot. */
function compileObject(model: ObjectModel): RuleChecker {
  const checkObject: RuleChecker = unrolled('object, issues', (bind) => [
    // What was not built has been reported already, or belongs to another branch of a union.
    `if (${model.dto ? `!(object instanceof ${bind(model.dto)})` : "typeof object !== 'object' || object === null"}) return;`,
    'let value, verdict, mark;',
    ...fieldsOf(model).flatMap((field) => writeField(model, field, bind)),
  ]);
  objectCheckers.set(model, checkObject);
  return checkObject;
}

function writeField(model: ObjectModel, field: Field, bind: Bind): string[] {
  const { rules = [], property, shape } = field;
  if (property === undefined) return [];
  const name = literal(field.name);
  const conditions = [
    field.skipsRulesWhenAbsent ? 'value !== undefined' : 'true',
    field.skipsRulesWhenNull ? 'value !== null' : 'true',
    ...rules
      .filter(({ type }) => type === ValidationTypes.CONDITIONAL_VALIDATION)
      .map((rule) => `${bind(rule.constraints[0])}(object, value)`),
  ];
  const checks = rules
    .filter(({ type }) => type === ValidationTypes.CUSTOM_VALIDATION || type === ValidationTypes.IS_DEFINED)
    .flatMap((rule) =>
      validatorsOf(rule).map((instance) => {
        const validator = bind(instance);
        const args = `{ targetName: ${literal(model.name)}, property: ${literal(property)}, object, value, constraints: ${bind(rule.constraints)} }`;
        const validate = rule.each
          ? `${bind(validateEach)}(${validator}, value, ${args})`
          : `${validator}.validate(value, ${args})`;
        const applies = rule.validateIf ? `${bind(rule.validateIf)}(object, value)` : 'true';
        return `if (${applies} && (verdict = ${validate}) !== true) ${bind(record)}(verdict, ${bind(rule)}, ${validator}, ${args}, ${name}, issues);`;
      }),
    );
  const nested = compileRuleChecker(shape);
  if (nested)
    checks.push(`mark = issues.list.length; ${bind(nested)}(value, issues); issues.nest(mark, ${name});`);
  return checks.length === 0
    ? []
    : [`value = object[${literal(property)}];`, `if (${conditions.join(' && ')}) {`, ...checks, '}'];
}

function validateEach(
  validator: ValidatorConstraintInterface,
  value: unknown,
  args: ValidationArguments,
): boolean | Promise<boolean> {
  const items = value instanceof Set || value instanceof Map ? [...value.values()] : value;
  if (!Array.isArray(items)) return validator.validate(value, args);
  const verdicts = items.map((item) => validator.validate(item, args));
  return verdicts.some(isThenable)
    ? Promise.all(verdicts).then((all) => all.every(Boolean))
    : verdicts.every(Boolean);
}

function record(
  verdict: boolean | Promise<boolean>,
  rule: Rule,
  validator: ValidatorConstraintInterface,
  args: ValidationArguments,
  name: string,
  issues: ValidationIssues,
): void {
  const word = (): string =>
    fillMessage(rule.message || (validator.defaultMessage?.(args) ?? ''), args) || 'is not valid';
  if (isThenable(verdict))
    issues.addPending(
      Promise.resolve(verdict).then((passes) => (passes ? undefined : word())),
      name,
    );
  else if (!verdict)
    issues.add(rule.name === 'isEnum' || rule.name === 'isIn' ? 'choice' : 'constraint', word, name);
}
