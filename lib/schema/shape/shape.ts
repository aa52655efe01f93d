import type { Type } from '@nestjs/common';
import type { JsonSchema } from '../../protocol/wire-types.js';
import type { TransformFn } from '../class-metadata/transformer-metadata.js';
import type { Rule } from '../class-metadata/validator-metadata.js';

export type ScalarKind = 'string' | 'number' | 'integer' | 'boolean' | 'null' | 'date' | 'any';

/** A type as the method knows it. The JSON Schema and the code that builds the value both derive from it. */
export type Shape = ShapeOf<{ model: ObjectModel }>;

/** `Ref` is how an object names its fields: by its model, or, as the compiler plugin emits it, by an index. */
export type ShapeOf<Ref> = {
  nullable?: boolean;
  /** Published only: annotations, and what a class-validator rule enforces. */
  keywords?: JsonSchema;
  /** Published, and enforced as JSON Schema. */
  constraints?: JsonSchema;
} & (
  | { kind: ScalarKind }
  /** `listed` is what the wire carries for each of `values`. */
  | { kind: 'enum'; values: unknown[]; listed: unknown[]; titles?: Record<string, string> }
  | { kind: 'array'; items: ShapeOf<Ref>; asSet?: boolean }
  | { kind: 'tuple'; elements: ShapeOf<Ref>[]; minLength: number; rest?: ShapeOf<Ref> }
  | { kind: 'record'; values: ShapeOf<Ref>; asMap?: boolean }
  | { kind: 'union'; options: ShapeOf<Ref>[] }
  | ({ kind: 'object' } & Ref)
);

export interface ObjectModel {
  readonly name: string;
  readonly dto?: Type;
  readonly fields: Field[];
  /** Getters that carry rules but take no input. */
  readonly computed?: Field[];
  /** An absent field stays as it is, so `null` cannot stand for absent. */
  isUpdate?: boolean;
  /** It takes keys beyond its fields. */
  isOpen?: boolean;
}

export interface Field {
  /** The key on the wire. */
  readonly name: string;
  /** The key on the object; `undefined` for a discriminator that the class does not keep. */
  readonly property: string | undefined;
  readonly shape: Shape;
  readonly required: boolean;
  /** Used in place of an absent value, in its wire form. */
  readonly fallback?: unknown;
  readonly rules?: readonly Rule[];
  /** The author made it optional with an option of ours, which class-validator knows nothing of. */
  readonly skipsRulesWhenAbsent?: boolean;
  readonly skipsRulesWhenNull?: boolean;
  /** The wire form of a constant initializer. */
  readonly initial?: unknown;
  /** In an update, where an initializer would overwrite what is stored. */
  readonly dropsInitializer?: boolean;
  readonly transforms?: readonly TransformFn[];
  /** Set if they are written for query strings, and so get the value as text. */
  readonly asText?: (value: unknown) => string;
  /** Those marked `toPlainOnly`. */
  readonly outputTransforms?: readonly TransformFn[];
  /** `@Type` builds the value before `@Transform` sees it. */
  readonly isTyped?: boolean;
  /** `@Expose` runs the transforms on an absent value too. */
  readonly isExposed?: boolean;
}

export function childrenOf(shape: Shape): Shape[] {
  switch (shape.kind) {
    case 'array':
      return [shape.items];
    case 'tuple':
      return shape.rest ? [...shape.elements, shape.rest] : shape.elements;
    case 'record':
      return [shape.values];
    case 'union':
      return shape.options;
    case 'object':
      return shape.model.fields.map((field) => field.shape);
    default:
      return [];
  }
}

/** Whether the shape, or any shape within it, passes the test. */
export function someShape(
  shape: Shape,
  test: (shape: Shape) => boolean,
  seen = new Set<ObjectModel>(),
): boolean {
  if (test(shape)) return true;
  if (shape.kind === 'object') {
    if (seen.has(shape.model)) return false;
    seen.add(shape.model);
  }
  return childrenOf(shape).some((child) => someShape(child, test, seen));
}

export function listsByName(shape: Shape): boolean {
  return shape.kind === 'enum' && shape.listed.some((entry, index) => entry !== shape.values[index]);
}

/** String members are listed by value, numeric members by name. */
export function enumShape(source: object): Shape {
  if (Array.isArray(source)) return { kind: 'enum', values: source, listed: source };
  const members = source as Record<string, unknown>;
  const isReverseMapping = (name: string, value: unknown): boolean =>
    typeof value === 'string' && typeof members[value] === 'number' && String(members[value]) === name;
  const entries = Object.entries(members).filter(([name, value]) => !isReverseMapping(name, value));
  return {
    kind: 'enum',
    values: entries.map(([, value]) => value),
    listed: entries.map(([name, value]) => (typeof value === 'number' ? name : value)),
  };
}

/** By the constructor or the name that stands for each. */
export const SCALARS: ReadonlyMap<unknown, ScalarKind> = new Map<unknown, ScalarKind>([
  [String, 'string'],
  [Number, 'number'],
  [Boolean, 'boolean'],
  [Date, 'date'],
  ...(['string', 'number', 'integer', 'boolean'] as const).map((kind) => [kind, kind] as const),
]);
