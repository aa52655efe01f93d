import { declareProperty } from '../schema/class-metadata/transformer-metadata.js';
import type { McpValueOptions } from '../schema/value-options.js';

/** Describes a field of a DTO. It changes nothing about how REST routes treat the class. */
export function McpProperty(options: McpValueOptions = {}): PropertyDecorator {
  return (prototype, property) => declareProperty(prototype, String(property), options);
}
