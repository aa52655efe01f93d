import { ToolCallException } from '../protocol/exceptions.js';
import { invalidParams } from '../protocol/protocol-errors.js';
import type { ValidationIssues } from '../schema/validation-issues.js';

/** A contradicted type is a protocol error. The rest is for the model to correct, so a tool returns it as a result. */
export function refuseArguments(issues: ValidationIssues, name: string): void {
  if (issues.list.length === 0) return;
  const message = `Invalid arguments for ${name}:\n${issues.describe('arguments')}`;
  throw issues.contradictsType ? invalidParams(message) : new ToolCallException(message);
}
