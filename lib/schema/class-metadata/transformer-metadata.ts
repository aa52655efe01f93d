import type { Type } from '@nestjs/common';
import {
  Transform,
  TransformationType,
  type TransformFnParams,
  type TransformOptions,
  type TypeMetadata,
} from 'class-transformer';
import { defaultMetadataStorage as storage } from 'class-transformer/cjs/storage.js';
import type { McpValueOptions } from '../value-options.js';

export type TransformFn = (params: TransformFnParams) => unknown;

/** Whether a value comes from the client or goes to it. class-transformer's decorators can differ by direction. */
export type Direction = 'input' | 'output';

export interface DeclaredProperty {
  readonly options: McpValueOptions;
  readonly reflected: unknown;
  readonly owner: Function;
  /** `PartialType` has copied it. */
  readonly isPartial?: boolean;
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

const TABLES = ['_typeMetadatas', '_transformMetadatas', '_exposeMetadatas', '_excludeMetadatas'] as const;

/**
 * `PartialType` and its kin copy class-transformer's metadata and no other library's, so `@McpProperty`
 * rides on a transform in a group that nobody asks for. It never runs.
 */
export function declareProperty(prototype: object, property: string, options: McpValueOptions): void {
  const reflected: unknown = Reflect.getMetadata('design:type', prototype, property);
  const carrier: Carrier = {
    groups: ['nest-mcp-server'],
    declared: { options, reflected, owner: prototype.constructor },
  };
  Transform(({ value }) => value as unknown, carrier)(prototype, property);
}

/** The class and its ancestors, the oldest first. */
export function lineageOf(dto: Function): Function[] {
  const parent = Object.getPrototypeOf(dto) as Function;
  return parent.prototype ? [...lineageOf(parent), dto] : [dto];
}

export function readTransformation(dto: Type, direction: Direction): ClassTransformation {
  const tables = storage as unknown as Record<
    (typeof TABLES)[number],
    Map<Function, Map<string | undefined, unknown>>
  >;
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
    let declared = (carrier?.options as Carrier | undefined)?.declared;
    // PartialType marks only the properties that have a validator as optional.
    if (declared && carrier!.target !== declared.owner && carrier!.target.name.startsWith('Partial')) {
      declared = { ...declared, isPartial: true, options: { ...declared.options, required: false } };
    }
    return {
      name: (isExposed && expose?.name) || property,
      isExposed,
      isHidden: excluded.includes(property) || !!expose?.groups?.length || (exposesOnly && !isExposed),
      transforms: transforms
        .filter(({ options }) => !options?.groups?.length)
        .map(({ transformFn }) => transformFn),
      outputTransforms: transforms
        .filter(({ options }) => options?.toPlainOnly && !options.groups?.length)
        .map(({ transformFn }) => transformFn),
      type: storage.findTypeMetadata(dto, property),
      declared,
    };
  };
  return {
    exposesOnly,
    properties: new Map(names.filter((name) => name !== undefined).map((name) => [name, read(name)])),
  };
}
