import type { Type } from '@nestjs/common';
import type { JsonSchema } from '../../protocol/wire-types.js';
import { isJsonObject, type JsonObject } from '../../utils/json.js';
import { lineageOf } from '../class-metadata/transformer-metadata.js';
import { enumShape, SCALARS, type Shape } from '../shape/shape.js';
import type { McpValueOptions, TypeReference } from '../value-options.js';

const SHARED_OPTIONS = [
  'title',
  'description',
  'required',
  'default',
  'nullable',
  'minLength',
  'maxLength',
  'minimum',
  'maximum',
  'minItems',
  'maxItems',
  'pattern',
] as const;

export interface SwaggerOptions extends McpValueOptions {
  /** What a schema that is written inline describes. */
  readonly shape?: Shape;
  /** Published for input, and left to the app's rules to enforce. */
  readonly keywords?: JsonSchema;
}

export interface SwaggerProperty {
  readonly options: SwaggerOptions;
  /** Servers assign it, so it is no argument. */
  readonly readOnly: boolean;
  /** Clients send it, so it is in no result. */
  readonly writeOnly: boolean;
}

/** Reads `@ApiProperty` by its metadata keys, so that Swagger need not be installed. */
export function readSwaggerProperties(dto: Type): Map<string, SwaggerProperty> {
  const keys = (Reflect.getMetadata('swagger/apiModelPropertiesArray', dto.prototype) ?? []) as string[];
  const generated = generatedMetadataOf(dto);
  const names = new Set([...keys.map((key) => key.slice(1)), ...Object.keys(generated)]);
  return new Map(
    [...names].map((name) => {
      const given: JsonObject = {
        ...generated[name],
        ...(Reflect.getMetadata('swagger/apiModelProperties', dto.prototype, name) as JsonObject),
      };
      return [
        name,
        {
          options: toValueOptions(given),
          readOnly: given.readOnly === true,
          writeOnly: given.writeOnly === true,
        },
      ];
    }),
  );
}

/** What Swagger's CLI plugin has compiled into the class. Swagger applies it only when its document is made. */
function generatedMetadataOf(dto: Type): Record<string, JsonObject> {
  const factories = lineageOf(dto) as { _OPENAPI_METADATA_FACTORY?(): Record<string, JsonObject> }[];
  return Object.assign({}, ...factories.map((owner) => owner._OPENAPI_METADATA_FACTORY?.())) as Record<
    string,
    JsonObject
  >;
}

export function isHiddenFromSwagger(dto: Type, property: string): boolean {
  return !!Reflect.getMetadata('swagger/apiModelPropertyHidden', dto.prototype, property);
}

export interface SwaggerParameter {
  readonly name: string | undefined;
  readonly options: McpValueOptions;
}

/** What `@ApiParam`, `@ApiQuery` or `@ApiBody` says of a route. */
export function readSwaggerParameters(
  handler: Function,
  location: 'path' | 'query' | 'body',
): SwaggerParameter[] {
  return ((Reflect.getMetadata('swagger/apiParameters', handler) ?? []) as JsonObject[])
    .filter((parameter) => parameter.in === location)
    .map((parameter) => ({
      name: (parameter.name as string) || undefined,
      options: toValueOptions({ ...parameter, ...(parameter.schema as JsonObject) }),
    }));
}

function toValueOptions(lazy: JsonObject): SwaggerOptions {
  const given = withTypeResolved(lazy);
  const { format, multipleOf } = given;
  const items = isJsonObject(given.items) ? given.items : {};
  const choices = given.enum ?? items.enum;
  const entries: [string, unknown][] = [
    ...SHARED_OPTIONS.map((name): [string, unknown] => [name, given[name]]),
    ['type', typeOf(given)],
    ['shape', isInline(given) || isInline(items) ? shapeOfSchema(given) : undefined],
    ['keywords', (format ?? multipleOf) === undefined ? undefined : { format, multipleOf }],
    ['enum', typeof choices === 'function' ? choices() : choices],
    ['examples', given.example === undefined ? undefined : [given.example]],
  ];
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function typeOf({ type, isArray, items }: JsonObject): TypeReference | undefined {
  if (type === 'array') {
    const item = isJsonObject(items) ? typeOf(items) : undefined;
    return item && [item];
  }
  // Swagger copies the reflected type, which for these two says nothing.
  if (type === undefined || type === Object || type === Array) return undefined;
  return isArray ? [type as TypeReference] : (type as TypeReference);
}

/** The CLI plugin writes `() => Object` for a type that it cannot tell, and `() => ({ … })` for a type literal. */
function withTypeResolved(given: JsonObject): JsonObject {
  const { type } = given;
  const resolved: unknown = typeof type === 'function' && !type.prototype ? type() : type;
  const isList = Array.isArray(resolved);
  const item: unknown = isList ? resolved[0] : resolved;
  if (!isJsonObject(item)) return { ...given, type: resolved };
  const required = Object.keys(item).filter((name) => (item[name] as JsonObject).required !== false);
  const object = { type: 'object', properties: item, required };
  return isList || given.isArray ? { ...given, type: 'array', items: object } : { ...given, ...object };
}

const isInline = ({ oneOf, anyOf, properties, additionalProperties }: JsonObject): boolean =>
  !!(oneOf ?? anyOf ?? properties) || isJsonObject(additionalProperties);

function shapeOfSchema(lazy: JsonObject): Shape {
  const schema = withTypeResolved(lazy);
  const inner = (child: unknown): Shape => {
    const { description, nullable } = child as JsonObject;
    return {
      ...shapeOfSchema(child as JsonObject),
      nullable: nullable === true,
      keywords: description ? { description } : {},
    };
  };
  const { type, items, properties, additionalProperties, required } = schema;
  const branches = schema.oneOf ?? schema.anyOf;
  if (Array.isArray(branches)) return { kind: 'union', options: branches.map(inner) };
  if (isJsonObject(items) || Array.isArray(type))
    return { kind: 'array', items: inner(items ?? { type: (type as unknown[])[0] }) };
  if (typeof schema.enum === 'object') return enumShape(schema.enum!);
  if (isJsonObject(properties)) {
    const isRequired = (name: string): boolean =>
      Array.isArray(required) ? required.includes(name) : (properties[name] as JsonObject).required === true;
    const fields = Object.keys(properties).map((name) => ({
      name,
      property: name,
      shape: inner(properties[name]),
      required: isRequired(name),
    }));
    return { kind: 'object', model: { name: 'Item', fields, isOpen: !!additionalProperties } };
  }
  const kind = SCALARS.get(type);
  if (kind && kind !== 'date') return { kind };
  // A reference names a class that only Swagger's document can find.
  const isObject = type === 'object' || !!schema.$ref;
  return isObject
    ? {
        kind: 'record',
        values: isJsonObject(additionalProperties) ? inner(additionalProperties) : { kind: 'any' },
      }
    : { kind: 'any' };
}

export function swaggerTagsOf(controller: Function, handler: Function): string[] {
  const tags = [controller, handler].flatMap(
    (target) => (Reflect.getMetadata('swagger/apiUseTags', target) ?? []) as (string | { name: string })[],
  );
  return [
    ...tags.map((tag) => (typeof tag === 'string' ? tag : tag.name)),
    ...(readOperation(handler).tags ?? []),
  ];
}

/** What `@ApiOperation` says. */
export function readOperation(handler: Function): {
  summary?: string;
  description?: string;
  deprecated?: boolean;
  tags?: string[];
} {
  return (Reflect.getMetadata('swagger/apiOperation', handler) ?? {}) as object;
}

export function isExcludedFromSwagger(controller: Function, handler: Function): boolean {
  const ofHandler = Reflect.getMetadata('swagger/apiExcludeEndpoint', handler) as
    { disable?: boolean } | undefined;
  return (
    !!ofHandler?.disable ||
    !!(Reflect.getMetadata('swagger/apiExcludeController', controller) as boolean[] | undefined)?.[0]
  );
}
