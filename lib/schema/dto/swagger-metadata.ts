import type { Type } from '@nestjs/common';
import { isJsonObject, type JsonObject } from '../../utils/json.js';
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

export interface SwaggerProperty {
  readonly options: McpValueOptions;
  /** Servers assign it, so it is no argument. */
  readonly readOnly: boolean;
  /** Clients send it, so it is in no result. */
  readonly writeOnly: boolean;
}

/** Reads `@ApiProperty` by its metadata keys, so that Swagger need not be installed. */
export function readSwaggerProperties(dto: Type): Map<string, SwaggerProperty> {
  const keys = (Reflect.getMetadata('swagger/apiModelPropertiesArray', dto.prototype) ?? []) as string[];
  return new Map(
    keys.map((key) => {
      const given = (Reflect.getMetadata('swagger/apiModelProperties', dto.prototype, key.slice(1)) ??
        {}) as JsonObject;
      return [
        key.slice(1),
        {
          options: toValueOptions(given),
          readOnly: given.readOnly === true,
          writeOnly: given.writeOnly === true,
        },
      ];
    }),
  );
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

function toValueOptions(given: JsonObject): McpValueOptions {
  const items = isJsonObject(given.items) ? given.items : {};
  const choices = given.enum ?? items.enum;
  const entries: [string, unknown][] = [
    ...SHARED_OPTIONS.map((name): [string, unknown] => [name, given[name]]),
    ['type', typeOf(given)],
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
