import { ToolCallException } from '../protocol/exceptions.js';
import { invalidParams } from '../protocol/protocol-errors.js';
import type { Findings } from '../schema/validation-issues.js';

/** A contradicted type is a protocol error. The rest is for the model to correct, so a tool returns it as a result. */
export function refuseArguments(findings: Findings, name: string): void {
  if (findings.issues.length === 0) return;
  const message = `Invalid arguments for ${name}:\n${findings.describe('arguments')}`;
  throw findings.contradictsType ? invalidParams(message) : new ToolCallException(message);
}
