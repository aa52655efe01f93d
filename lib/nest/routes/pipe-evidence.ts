import {
  DefaultValuePipe,
  ParseArrayPipe,
  ParseBoolPipe,
  ParseDatePipe,
  ParseEnumPipe,
  ParseFloatPipe,
  ParseIntPipe,
  ParseUUIDPipe,
  type PipeTransform,
  ValidationPipe,
} from '@nestjs/common';
import type { PipeReference } from '../../decorators/metadata.js';
import type { McpValueOptions, TypeReference } from '../../schema/value-options.js';

interface PipeInternals {
  readonly options?: { readonly optional?: boolean; readonly items?: TypeReference };
  readonly enumType?: object;
  readonly defaultValue?: unknown;
}

const PARSERS = new Map<Function, (pipe: PipeInternals) => McpValueOptions>([
  [ParseIntPipe, () => ({ type: 'integer' })],
  [ParseFloatPipe, () => ({ type: Number })],
  [ParseBoolPipe, () => ({ type: Boolean })],
  [ParseDatePipe, () => ({ type: Date })],
  [ParseUUIDPipe, () => ({ type: String, format: 'uuid' })],
  [ParseEnumPipe, ({ enumType }) => ({ enum: enumType })],
  [ParseArrayPipe, ({ options }) => ({ type: [options?.items ?? String] })],
]);

/** What Nest's own pipes say of a parameter. */
export function readPipes(pipes: readonly PipeReference[]): McpValueOptions {
  let options: McpValueOptions = {};
  for (const pipe of pipes) {
    const internals = (typeof pipe === 'function' ? {} : pipe) as PipeInternals;
    const prototype: unknown = typeof pipe === 'function' ? Object.create(pipe.prototype) : pipe;
    const describe = [...PARSERS].find(([type]) => prototype instanceof type)?.[1];
    if (describe) options = { required: !internals.options?.optional, ...options, ...describe(internals) };
    if (pipe instanceof DefaultValuePipe) options = { ...options, required: false };
  }
  return options;
}

/** Whether it is one of Nest's pipes that only parse a single value. */
export function isParsingPipe(pipe: PipeTransform): boolean {
  return pipe instanceof DefaultValuePipe || [...PARSERS.keys()].some((type) => pipe instanceof type);
}

export const isAppPipe = (pipe: PipeTransform): boolean =>
  !isParsingPipe(pipe) && !(pipe instanceof ValidationPipe);
