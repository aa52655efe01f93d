import type { Type } from '@nestjs/common';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../protocol/wire-types.js';

/** A type that reflection erases: `String`, `'integer'`, `Date`, `ItemDto`, `[ItemDto]` or `() => LaterDto`. */
export type TypeReference =
  | 'string'
  | 'number'
  | 'integer'
  | 'boolean'
  | 'object'
  | Type
  | readonly [TypeReference]
  | (() => TypeReference);

/** A DTO class, a Standard Schema such as a Zod object, or a JSON Schema. */
export type SchemaSource<Value = unknown> = Type<Value> | StandardSchemaV1<unknown, Value> | JsonSchema;

/** Describes one argument or one field of a DTO. The constraints are published and enforced. */
export interface McpValueOptions {
  /** The label in a form. */
  title?: string;
  /** Tells the model, or the user of a form, what to give. */
  description?: string;
  /** For what reflection erases, such as `[String]`, `[ItemDto]` or `'integer'`. */
  type?: TypeReference;
  /** A TypeScript enum or a list of values. With an array type, it describes the items. */
  enum?: object;
  /** What a form shows for each value of `enum`. */
  enumTitles?: Record<string, string>;
  /** Default: true, unless there is a default value. */
  required?: boolean;
  /** Published, and used in place of an absent value. */
  default?: unknown;
  /** Lets `null` through to the method. Otherwise it means absent, or is refused in an update. */
  nullable?: boolean;
  /** Clients mirror the value into the header `Mcp-Param-<header>`, for gateways to route on. */
  header?: string;
  /** Published only. */
  examples?: unknown[];
  /** A JSON Schema format, such as `email`, `uri` or `date`. */
  format?: string;
  /** A regular expression that the string must match somewhere. Anchor it with `^` and `$`. */
  pattern?: string;
  /** The fewest characters of a string. */
  minLength?: number;
  /** The most characters of a string. */
  maxLength?: number;
  /** The smallest number allowed. */
  minimum?: number;
  /** The largest number allowed. */
  maximum?: number;
  /** The fewest items of an array. */
  minItems?: number;
  /** The most items of an array. */
  maxItems?: number;
}
