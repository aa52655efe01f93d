import type { Type } from '@nestjs/common';
import { ValidationTypes } from 'class-validator';
import { isCondition, readRules, type Rule } from '../class-metadata/validator-metadata.js';
import type { RuleSelection } from './input-policy.js';

/** What the app's pipes ask of one property. */
export interface SelectedRules {
  readonly rules: Rule[];
  readonly skipsAbsent: boolean;
  readonly skipsNull: boolean;
  /** The pipes strip it or refuse it, so it is no argument. */
  readonly isForbidden: boolean;
}

/** A value must pass every pipe, so it gets the rules of all, and only the exemptions that they share. */
export function selectRules(
  dto: Type,
  selections: readonly RuleSelection[] = [],
): (property: string, all: Rule[]) => SelectedRules {
  const byPipe = selections.map((selection) => ({ selection, rules: readRules(dto, selection) }));
  return (property, all) => {
    if (byPipe.length === 0 || all.length === 0)
      return { rules: all, skipsAbsent: false, skipsNull: false, isForbidden: false };
    const pipes = byPipe.map(({ selection, rules }) => ({ ...selection, rules: rules.get(property) ?? [] }));
    const checking = pipes.filter(({ rules }) => rules.length > 0);
    const rules = all.filter((rule) =>
      checking[isCondition(rule) ? 'every' : 'some']((pipe) => pipe.rules.includes(rule)),
    );
    const skips = (option: 'skipUndefinedProperties' | 'skipNullProperties'): boolean =>
      !rules.some(({ type }) => type === ValidationTypes.IS_DEFINED) &&
      checking.every((pipe) => pipe.skipMissingProperties || pipe[option]);
    return {
      rules,
      skipsAbsent: skips('skipUndefinedProperties'),
      skipsNull: skips('skipNullProperties'),
      isForbidden:
        pipes.some((pipe) => pipe.whitelist && pipe.rules.length === 0) ||
        (rules.some(({ name, groups }) => name === 'isEmpty' && !!groups?.length) &&
          selections.some(({ groups }) => groups?.length)),
    };
  };
}
