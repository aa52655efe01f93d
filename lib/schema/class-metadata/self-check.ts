import { Exclude, Expose, Transform, Type } from 'class-transformer';
import { IsOptional, MinLength } from 'class-validator';
import type { ProblemList } from '../../utils/definition-errors.js';
import { readTransformation } from './transformer-metadata.js';
import { forget } from './transformer-storage.js';
import { fillMessage, isCondition, readRules, validatorsOf } from './validator-metadata.js';

/** Reads a class of our own. If its decorators cannot be seen, neither could the app's, and rules would be skipped. */
export function checkClassMetadata(problems: ProblemList): void {
  class Sample {}
  for (const decorate of [
    MinLength(1),
    IsOptional(),
    Expose({ name: 'renamed' }),
    Type(() => String),
    Transform(() => ''),
  ])
    decorate(Sample.prototype, 'shown');
  Exclude()(Sample.prototype, 'hidden');
  const check = (library: string, isReadable: () => boolean): void => {
    try {
      if (isReadable()) return;
    } catch {
      // Reported below.
    }
    problems.add(
      `cannot inspect the decorators of ${library}; install one copy of it, in a version that nest-mcp-server supports`,
    );
  };
  check('class-validator', () => {
    const rules = readRules(Sample).get('shown')!;
    const args = { targetName: '', property: 'shown', object: {}, value: '', constraints: [1] };
    const [validator] = validatorsOf(rules.find(({ name }) => name === 'minLength')!);
    return (
      rules.some(isCondition) &&
      validator!.validate('', args) === false &&
      fillMessage('$property', args) === 'shown'
    );
  });
  check('class-transformer', () => {
    const { properties } = readTransformation(Sample, 'output');
    const { name, type, transforms } = properties.get('shown')!;
    return name === 'renamed' && !!type && transforms.length === 1 && properties.get('hidden')!.isHidden;
  });
  forget(Sample);
}
