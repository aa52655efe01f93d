import {
  getMetadataStorage,
  type ValidationArguments,
  ValidationTypes,
  type ValidatorConstraintInterface,
} from 'class-validator';
import { ValidationUtils } from 'class-validator/cjs/validation/ValidationUtils.js';
import { isThenable, type JsonObject } from '../../protocol/json.js';
import type { Findings } from '../findings.js';
import { type Field, type ObjectModel, type Rule, type Shape, someShape } from './shape.js';

/** Calls class-validator's own rule functions on a built value, from a plan made once for each class. */
export type RuleChecker = (value: unknown, findings: Findings) => void;

type Condition = (object: object, value: unknown) => boolean;

interface Check {
  readonly rule: Rule;
  readonly constraint: { readonly instance: ValidatorConstraintInterface };
  /** Looked up at first use, since the app may call `useContainer` after the boot. */
  validator: ValidatorConstraintInterface | undefined;
}

interface FieldPlan {
  readonly field: Field;
  readonly conditions: readonly Condition[];
  readonly checks: readonly Check[];
  readonly nested: RuleChecker | undefined;
}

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
  return (value, findings) => {
    if (typeof value !== 'object' || value === null) return;
    const visit = (item: unknown, key: string | number): void => {
      const mark = findings.issues.length;
      (typeof key === 'number' && key < first.length ? first[key] : rest)?.(item, findings);
      if (findings.issues.length > mark) findings.nest(mark, key);
    };
    if (Array.isArray(value) || value instanceof Map) value.forEach(visit);
    else if (value instanceof Set) [...value].forEach(visit);
    else for (const [key, item] of Object.entries(value)) visit(item, key);
  };
}

function compileUnion(options: Shape[]): RuleChecker {
  const checkers = options.map(compileRuleChecker);
  const classes = options.map((option) => (option.kind === 'object' ? option.model.dto : undefined));
  return (value, findings) => {
    const index = classes.findIndex((dto) => dto && Object.getPrototypeOf(value ?? 0) === dto.prototype);
    if (index >= 0) checkers[index]?.(value, findings);
    else checkers.forEach((check, at) => classes[at] || check?.(value, findings));
  };
}

function compileObject(model: ObjectModel): RuleChecker {
  const plans: FieldPlan[] = [];
  const checkObject: RuleChecker = (object, findings) => {
    // What was not built has been reported already, or belongs to another branch of a union.
    if (typeof object !== 'object' || object === null || (model.dto && !(object instanceof model.dto)))
      return;
    for (const plan of plans) checkField(model, plan, object as JsonObject, findings);
  };
  objectCheckers.set(model, checkObject);
  for (const field of fieldsOf(model)) {
    const plan = planField(field);
    if (field.property !== undefined && (plan.nested || plan.checks.length > 0)) plans.push(plan);
  }
  return checkObject;
}

function planField(field: Field): FieldPlan {
  const rules = field.rules ?? [];
  return {
    field,
    conditions: rules
      .filter(({ type }) => type === ValidationTypes.CONDITIONAL_VALIDATION)
      .map((rule) => rule.constraints[0] as Condition),
    checks: rules
      .filter(({ type }) => type === ValidationTypes.CUSTOM_VALIDATION || type === ValidationTypes.IS_DEFINED)
      .flatMap((rule) =>
        getMetadataStorage()
          .getTargetValidatorConstraints(rule.constraintCls)
          .map((constraint) => ({ rule, constraint, validator: undefined })),
      ),
    nested: compileRuleChecker(field.shape),
  };
}

function checkField(model: ObjectModel, plan: FieldPlan, object: JsonObject, findings: Findings): void {
  const { field } = plan;
  const property = field.property!;
  const value = object[property];
  if (value === undefined ? field.skipsRulesWhenAbsent : value === null && field.shape.nullable) return;
  for (const applies of plan.conditions) if (!applies(object, value)) return;
  for (const check of plan.checks) {
    const { rule } = check;
    if (rule.validateIf && !rule.validateIf(object, value)) continue;
    const validator = (check.validator ??= check.constraint.instance);
    const args: ValidationArguments = {
      targetName: model.name,
      property,
      object,
      value,
      constraints: rule.constraints,
    };
    const verdict = rule.each ? validateEach(validator, value, args) : validator.validate(value, args);
    if (verdict !== true) record(verdict, rule, validator, args, field.name, findings);
  }
  if (plan.nested) {
    const mark = findings.issues.length;
    plan.nested(value, findings);
    if (findings.issues.length > mark) findings.nest(mark, field.name);
  }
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
  findings: Findings,
): void {
  const word = (): string =>
    ValidationUtils.replaceMessageSpecialTokens(
      rule.message || (validator.defaultMessage?.(args) ?? ''),
      args,
    ) || 'is not valid';
  if (isThenable(verdict))
    findings.addPending(
      Promise.resolve(verdict).then((passes) => (passes ? undefined : word())),
      name,
    );
  else if (!verdict) findings.add('constraint', word, name);
}
