import type { Type } from '@nestjs/common';
import {
  Transform,
  TransformationType,
  type TransformFnParams,
  type TransformOptions,
  type TypeMetadata,
} from 'class-transformer';
import type { McpValueOptions } from '../value-options.js';
import { storage, TABLES, tablesOf } from './transformer-storage.js';

export type TransformFn = (params: TransformFnParams) => unknown;

/** Whether a value comes from the client or goes to it. class-transformer's decorators can differ by direction. */
export type Direction = 'input' | 'output';

export interface DeclaredProperty {
  readonly options: McpValueOptions;
  readonly reflected: unknown;

  /** `PartialType` has copied it. */
  readonly isPartial?: boolean;
  readonly isOfUnknownMappedType?: boolean;
}

/** What class-transformer knows of one property, for one direction. */
export interface PropertyTransformation {
  readonly name: string;
  readonly isExposed: boolean;
  readonly isHidden: boolean;
  readonly transforms: readonly TransformFn[];
  readonly outputTransforms: readonly TransformFn[];
  readonly type: TypeMetadata | undefined;
  readonly declared: DeclaredProperty | undefined;
}

export interface ClassTransformation {
  /** `@Exclude()` on the class: only exposed properties count. */
  readonly exposesOnly: boolean;
  readonly properties: ReadonlyMap<string, PropertyTransformation>;
}

interface Carrier extends TransformOptions {
  declared?: DeclaredProperty;
}

/** An entry of the store. A mapped type copies it with all its fields. */
interface Copyable {
  readonly target: Function;
  readonly options?: Carrier;
  /** The classes that mapped types have made on the way from its declaration. */
  copiedTo?: Function[];
}

let isFollowingCopies = false;

/** A copy does not say what it was copied from, so each is noted as it is stored. */
function followCopies(): void {
  if (isFollowingCopies) return;
  isFollowingCopies = true;
  const table = tablesOf(storage)._transformMetadatas;
  table.set = (target, properties) => {
    for (const entry of [...properties.values()].flat() as Copyable[])
      if (entry.options?.declared) entry.copiedTo = [...(entry.copiedTo ?? []), target];
    return Map.prototype.set.call(table, target, properties);
  };
}

/** The names that Nest's mapped types give their classes. A property without a validator shows nothing else of them. */
const MAPPED_TYPE = /^(Partial|Pick|Omit|Intersection)/;

function asCopied(declared: DeclaredProperty, { copiedTo = [] }: Copyable): DeclaredProperty {
  const kinds = copiedTo.map(({ name }) => MAPPED_TYPE.exec(name)?.[0]);
  if (kinds.includes('Partial'))
    return { ...declared, isPartial: true, options: { ...declared.options, required: false } };
  return kinds.includes(undefined) ? { ...declared, isOfUnknownMappedType: true } : declared;
}

export const hidesAnyField = (): boolean => tablesOf(storage)._excludeMetadatas.size > 0;

/**
 * `PartialType` and its kin copy class-transformer's metadata and no other library's, so `@McpProperty`
 * rides on a transform in a group that nobody asks for. It never runs.
 */
export function declareProperty(prototype: object, property: string, options: McpValueOptions): void {
  const reflected: unknown = Reflect.getMetadata('design:type', prototype, property);
  const carrier: Carrier = {
    groups: ['nest-mcp-server'],
    declared: { options, reflected },
  };
  followCopies();
  Transform(({ value }) => value as unknown, carrier)(prototype, property);
}

/** The class and its ancestors, the oldest first. */
export function lineageOf(dto: Function): Function[] {
  const parent = Object.getPrototypeOf(dto) as Function;
  return parent.prototype ? [...lineageOf(parent), dto] : [dto];
}

/** `groups` are those that a serializer is asked for. */
export function readTransformation(
  dto: Type,
  direction: Direction,
  groups: readonly string[] = [],
): ClassTransformation {
  const tables = tablesOf(storage);
  const names = lineageOf(dto).flatMap((owner) =>
    TABLES.flatMap((table) => [...(tables[table].get(owner)?.keys() ?? [])]),
  );
  const kind = direction === 'input' ? TransformationType.PLAIN_TO_CLASS : TransformationType.CLASS_TO_PLAIN;
  const exposed = storage.getExposedProperties(dto, kind);
  const excluded = storage.getExcludedProperties(dto, kind);
  const exposesOnly = storage.getStrategy(dto) === 'excludeAll';

  const read = (property: string): PropertyTransformation => {
    const expose = storage.findExposeMetadata(dto, property)?.options;
    const isExposed = exposed.includes(property);
    const transforms = storage.findTransformMetadatas(dto, property, kind);
    const carrier = transforms.findLast(({ options }) => (options as Carrier).declared);
    const declared = (carrier?.options as Carrier | undefined)?.declared;
    const isOfOtherGroups =
      !!expose?.groups?.length && !expose.groups.some((group) => groups.includes(group));
    return {
      name: (isExposed && expose?.name) || property,
      isExposed,
      isHidden: excluded.includes(property) || isOfOtherGroups || (exposesOnly && !isExposed),
      transforms: transforms
        .filter(({ options }) => !options?.groups?.length)
        .map(({ transformFn }) => transformFn),
      outputTransforms: transforms
        .filter(({ options }) => options?.toPlainOnly && !options.groups?.length)
        .map(({ transformFn }) => transformFn),
      type: storage.findTypeMetadata(dto, property),
      declared: declared && asCopied(declared, carrier!),
    };
  };
  return {
    exposesOnly,
    properties: new Map(names.filter((name) => name !== undefined).map((name) => [name, read(name)])),
  };
}
