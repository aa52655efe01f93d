import { Exclude, Expose, Transform, Type } from 'class-transformer';
import { defaultMetadataStorage } from 'class-transformer/cjs/storage.js';

type Storage = typeof defaultMetadataStorage;
export type Table = Map<Function, Map<string | undefined, unknown>>;

const DECORATORS = {
  _typeMetadatas: Type(),
  _transformMetadatas: Transform(() => {}),
  _exposeMetadatas: Expose(),
  _excludeMetadatas: Exclude(),
};
export const TABLES = Object.keys(DECORATORS) as (keyof typeof DECORATORS)[];

export const tablesOf = (holder: Storage): Record<(typeof TABLES)[number], Table> => holder as never;

class Sample {}

/** The map that a decorator writes to, which nothing exports. */
function tableOf(decorate: PropertyDecorator): Table | undefined {
  const { has } = Map.prototype;
  const seen: Table[] = [];
  Reflect.set(Map.prototype, 'has', function (this: Table, key: Function): boolean {
    if (key === Sample) seen.push(this);
    return has.call(this, key);
  });
  try {
    decorate(Sample.prototype, 'field');
  } finally {
    Reflect.set(Map.prototype, 'has', has);
  }
  return seen[0];
}

Expose()(Sample.prototype, 'field');

/** A bundler gives the app class-transformer's ES build, whose store is not the one that can be imported. */
export const isBundledApart: boolean = !defaultMetadataStorage.findExposeMetadata(Sample, 'field');

/** The store that the app's decorators write to. */
export const storage: Storage = isBundledApart
  ? Object.assign(
      new (defaultMetadataStorage.constructor as new () => Storage)(),
      Object.fromEntries(TABLES.map((table) => [table, tableOf(DECORATORS[table])])),
    )
  : defaultMetadataStorage;

export const BUNDLE_REMEDY =
  "make the bundler resolve class-transformer to its CommonJS build, as with resolve.alias: { 'class-transformer$': 'class-transformer/cjs/index.js' }";

/** Takes a class of the module's own out of the store again. */
export function forget(type: Function): void {
  for (const table of TABLES) tablesOf(storage)[table]?.delete(type);
}

forget(Sample);
