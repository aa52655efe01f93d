import type { Type } from '@nestjs/common';
import { lineageOf } from '../schema/class-metadata/transformer-metadata.js';
import {
  type ClassTransformation,
  readTransformation,
} from '../schema/class-metadata/transformer-metadata.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';

interface MongooseDocument {
  readonly $__?: unknown;
  readonly schema?: { readonly obj: object };
}

/** Where `@nestjs/mongoose` keeps its `@Schema` classes and their `@Prop`s. */
interface MongooseRegistry {
  readonly schemas: readonly { target: Type }[];
  readonly properties: readonly { target: Type; propertyKey: string }[];
}

const transformations = new WeakMap<Function, ClassTransformation>();
const schemaClasses = new WeakMap<object, Type[]>();

export function transformationOf(type: Type): ClassTransformation {
  let transformation = transformations.get(type);
  if (!transformation) transformations.set(type, (transformation = readTransformation(type, 'output')));
  return transformation;
}

export const isHiddenBy = (classes: readonly ClassTransformation[], key: string): boolean =>
  classes.some(({ properties, exposesOnly }) => properties.get(key)?.isHidden ?? exposesOnly);

/** The decorators that apply to an object: those of its class, of the type declared for it, and of its Mongoose schema. */
export function decoratorsOn(entity: object, declared: Type | undefined): ClassTransformation[] {
  const { $__, schema } = entity as MongooseDocument;
  return [entity.constructor, declared, ...($__ && schema ? classesOfSchema(schema.obj, entity) : [])]
    .filter((type): type is Type => typeof type === 'function' && type !== Object)
    .map(transformationOf);
}

/** A Mongoose schema does not know its class, so every class with its name or with just its fields counts. */
function classesOfSchema(definition: object, document: object): Type[] {
  let classes = schemaClasses.get(definition);
  if (classes) return classes;
  const { schemas = [], properties = [] } =
    (globalThis as { MongoTypeMetadataStorage?: MongooseRegistry }).MongoTypeMetadataStorage ?? {};
  const { modelName } = document.constructor as { modelName?: string };
  classes = schemas
    .map(({ target }) => target)
    .filter((type) => {
      const lineage = lineageOf(type);
      const keys = properties
        .filter(({ target }) => lineage.includes(target))
        .map(({ propertyKey }) => propertyKey);
      return (
        type.name === modelName ||
        (keys.every((key) => key in definition) &&
          Object.keys(definition).every((key) => key === '_id' || keys.includes(key)))
      );
    });
  schemaClasses.set(definition, classes);
  return classes;
}

/** The entity in a MikroORM reference, or else the value itself. */
export function entityIn(value: unknown): unknown {
  const reference = value as { getEntity?: unknown; unwrap?(): unknown } | undefined;
  return typeof reference?.getEntity === 'function' && reference.unwrap ? reference.unwrap() : value;
}

/** What a `toJSON` has made a list of, such as an ORM's collection. */
export const itemsIn = (list: object): unknown[] =>
  Symbol.iterator in list ? [...(list as Iterable<unknown>)] : [];

/** What a `toJSON` has made this field of. One under a new name is taken for the relation that has gone missing. */
export function sourceOfField(entity: object, key: string, json: JsonObject): unknown {
  if (entity instanceof Map) return entity.get(key);
  if (key in entity) return (entity as JsonObject)[key];
  const names = Object.keys(json[key] ?? {});
  const isAlike = (candidate: unknown): boolean =>
    Array.isArray(json[key])
      ? Array.isArray(candidate)
      : isJsonObject(candidate) && names.every((name) => name in candidate);
  return Object.entries(entity).find(([name, child]) => !(name in json) && isAlike(entityIn(child)))?.[1];
}

/** An array, or an object without a class, of any realm. */
export function isPlainData(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  return Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
}
