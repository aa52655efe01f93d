import type { Type } from '@nestjs/common';
import { getMetadataStorage } from 'class-validator';
import type { Rule } from '../shape/shape.js';
import { lineageOf } from './transformer-metadata.js';

/** By prototype, as class-validator inherits: a class decorator may have replaced a base's constructor. */
function ownersOf(dto: Type): Function[] {
  const owners: Function[] = [dto];
  for (let prototype: object | null = dto.prototype; prototype; prototype = Object.getPrototypeOf(prototype))
    owners.unshift(prototype.constructor);
  return [...owners, ...lineageOf(dto)];
}

/** The rules that `validate` would apply, by property, those of base classes first. */
export function readRules(dto: Type): Map<string, Rule[]> {
  const lineage = ownersOf(dto);
  const storage = getMetadataStorage();
  // The lookup goes through every class of the app, so it is shown only these.
  const { validationMetadatas: all } = storage as unknown as { validationMetadatas: Map<Function, Rule[]> };
  const value = new Map(lineage.map((owner) => [owner, all.get(owner) ?? []]));
  const narrowed = Object.create(storage, { validationMetadatas: { value } }) as typeof storage;
  const rules = narrowed.getTargetValidationMetadatas(dto, '', false, false);
  const grouped = new Map<string, Rule[]>();
  for (const rule of rules.toSorted(
    (a, b) => lineage.indexOf(a.target as Function) - lineage.indexOf(b.target as Function),
  )) {
    grouped.set(rule.propertyName, [...(grouped.get(rule.propertyName) ?? []), rule]);
  }
  return grouped;
}
