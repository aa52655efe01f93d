import type { ValidatorOptions } from 'class-validator';

/** The options of a `ValidationPipe` that decide which rules apply. */
export type RuleSelection = Pick<
  ValidatorOptions,
  | 'groups'
  | 'always'
  | 'strictGroups'
  | 'whitelist'
  | 'skipMissingProperties'
  | 'skipUndefinedProperties'
  | 'skipNullProperties'
>;

/** Where a DTO is used, as far as that changes what it takes. */
export interface InputPolicy {
  /** One for each `ValidationPipe` that covers it. With none, every rule applies. */
  readonly selections?: readonly RuleSelection[];
  /** The route's own code checks the value, so a type that is unknown is any JSON. */
  readonly isRoute?: boolean;
  /** Default: whether the DTO is a `PartialType`. */
  readonly isUpdate?: boolean;
  /** For a result: those of the method's `@SerializeOptions`. */
  readonly groups?: readonly string[];
}
