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
  title?: string;
  description?: string;
  type?: TypeReference;
  /** A TypeScript enum or a list of values. With an array type, it describes the items. */
  enum?: object;
  /** What a form shows for each value of `enum`. */
  enumTitles?: Record<string, string>;
  /** Default: true, unless there is a default value. */
  required?: boolean;
  default?: unknown;
  /** Lets `null` through to the method. Otherwise it means absent. */
  nullable?: boolean;
  /** Clients mirror the value into the header `Mcp-Param-<header>`, for gateways to route on. */
  header?: string;
  examples?: unknown[];
  format?: string;
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  minItems?: number;
  maxItems?: number;
}
