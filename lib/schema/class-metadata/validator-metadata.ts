import type { Type } from '@nestjs/common';
import {
  getMetadataStorage,
  type ValidationArguments,
  ValidationTypes,
  type ValidatorConstraintInterface,
} from 'class-validator';
import { ValidationUtils } from 'class-validator/cjs/validation/ValidationUtils.js';
import type { RuleSelection } from '../dto/input-policy.js';
import { lineageOf } from './transformer-metadata.js';

/** One class-validator decorator. */
export type Rule = ReturnType<ReturnType<typeof getMetadataStorage>['getTargetValidationMetadatas']>[number];

export const isCondition = (rule: Rule): boolean => rule.type === ValidationTypes.CONDITIONAL_VALIDATION;

/** Looked up when they are needed, since the app may call `useContainer` after the boot. */
export function validatorsOf({ constraintCls }: Rule): ValidatorConstraintInterface[] {
  return getMetadataStorage()
    .getTargetValidatorConstraints(constraintCls)
    .map(({ instance }) => instance);
}

/** Fills in `$property` and its kin. */
export function fillMessage(template: Rule['message'], args: ValidationArguments): string {
  return ValidationUtils.replaceMessageSpecialTokens(template, args);
}

/** By prototype, as class-validator inherits: a class decorator may have replaced a base's constructor. */
function ownersOf(dto: Type): Function[] {
  const owners: Function[] = [dto];
  for (let prototype: object | null = dto.prototype; prototype; prototype = Object.getPrototypeOf(prototype))
    owners.unshift(prototype.constructor);
  return [...owners, ...lineageOf(dto)];
}

function rulesByClass(): Map<Function, Rule[]> {
  return (getMetadataStorage() as unknown as { validationMetadatas: Map<Function, Rule[]> })
    .validationMetadatas;
}

/** The rules that `validate` would apply, by property, those of base classes first. */
export function readRules(
  dto: Type,
  { always = false, strictGroups = false, groups }: RuleSelection = {},
): Map<string, Rule[]> {
  const lineage = ownersOf(dto);
  const storage = getMetadataStorage();
  // The lookup goes through every class of the app, so it is shown only these.
  const all = rulesByClass();
  const value = new Map(lineage.map((owner) => [owner, all.get(owner) ?? []]));
  const narrowed = Object.create(storage, { validationMetadatas: { value } }) as typeof storage;
  const rules = narrowed.getTargetValidationMetadatas(dto, '', always, strictGroups, groups);
  const sorted = rules.toSorted(
    (a, b) => lineage.indexOf(a.target as Function) - lineage.indexOf(b.target as Function),
  );
  return Map.groupBy(sorted, (rule) => rule.propertyName);
}

/** Mapped types copy their source's rules into plain objects, where a decorator makes an instance. */
export const isCopied = (rule: Rule): boolean => rule.constructor.name === 'Object';

/** Whether `PartialType` made the property optional, also if another mapped type has copied it since. */
export function isMadePartial(rules: readonly Rule[]): boolean {
  const conditions = rules.filter(isCondition);
  // Only `PartialType` adds a condition of its own to a class that holds copies.
  const isSource = (own: Rule[]): boolean =>
    own.some(isCopied) &&
    own.some(
      (rule) => !isCopied(rule) && conditions.some(({ constraints }) => constraints === rule.constraints),
    );
  return conditions.length > 0 && rules.some(isCopied) && [...rulesByClass().values()].some(isSource);
}
