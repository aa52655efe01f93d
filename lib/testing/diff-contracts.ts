import { canonicalJson, type JsonObject } from '../utils/json.js';
import { changesBetween } from './schema-changes.js';
import type { McpContract } from './test-types.js';

/** The changes between two contracts, each as a sentence. */
export interface McpContractDiff {
  /** What could make a call that works today fail, or its result be misread. */
  breaking: string[];
  /** All the rest. */
  compatible: string[];
}

const LISTS = [
  ['tools', 'tool', 'name'],
  ['prompts', 'prompt', 'name'],
  ['resources', 'resource', 'uri'],
  ['resourceTemplates', 'resource template', 'uriTemplate'],
] as const;

/** Hosts run a tool without asking, or run it again, on the strength of these. Each has its safe value. */
const PROMISES = { readOnlyHint: true, idempotentHint: true, destructiveHint: false };

function schemaOfArguments(list: unknown): JsonObject {
  const all = (list ?? []) as { name: string; required?: boolean; description?: string }[];
  const properties = Object.fromEntries(
    all.map(({ name, description }) => [name, { type: 'string', description }]),
  );
  return {
    type: 'object',
    properties,
    required: all.filter(({ required }) => required).map(({ name }) => name),
  };
}

const isForModel = ({ _meta: meta }: JsonObject): boolean =>
  (meta as { ui?: { visibility?: string[] } } | undefined)?.ui?.visibility?.includes('model') ?? true;

function compare(
  before: JsonObject,
  after: JsonObject,
  note: (isBreaking: boolean, text: string) => void,
): void {
  const inputOf = (entry: JsonObject): unknown => entry.inputSchema ?? schemaOfArguments(entry.arguments);
  for (const { effect, text } of changesBetween(inputOf(before), inputOf(after), 'arguments'))
    note(effect === 'narrower' || effect === 'incompatible', text);
  if (before.outputSchema && after.outputSchema) {
    for (const { effect, text } of changesBetween(before.outputSchema, after.outputSchema, 'result'))
      note(effect === 'wider' || effect === 'incompatible', text);
  } else if (before.outputSchema ?? after.outputSchema)
    note(!after.outputSchema, after.outputSchema ? 'it now has an outputSchema' : 'its outputSchema is gone');
  for (const [hint, safe] of Object.entries(PROMISES)) {
    const [was, is] = [before, after].map(
      ({ annotations }) => (annotations as JsonObject | undefined)?.[hint] === safe,
    );
    if (was && !is && !(after.annotations as JsonObject | undefined)?.readOnlyHint)
      note(true, `${hint} is no longer ${safe}`);
  }
  if (isForModel(before) && !isForModel(after)) note(true, 'it is now for views only');
  for (const field of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const isChanged = canonicalJson(before[field] ?? null) !== canonicalJson(after[field] ?? null);
    if (isChanged && !['inputSchema', 'outputSchema', 'arguments'].includes(field))
      note(field in before && ['mimeType', 'securitySchemes'].includes(field), `${field} has changed`);
  }
}

/** Compares two results of `client.contract()`, such as the last release's and today's. */
export function diffContracts(before: McpContract, after: McpContract): McpContractDiff {
  const diff: McpContractDiff = { breaking: [], compatible: [] };
  for (const [list, kind, key] of LISTS) {
    const [was, is] = [before, after].map(
      (contract) => new Map(contract[list].map((entry) => [String(entry[key]), entry])),
    );
    for (const name of new Set([...was!.keys(), ...is!.keys()])) {
      const note = (isBreaking: boolean, text: string): void =>
        void diff[isBreaking ? 'breaking' : 'compatible'].push(`${kind} ${name}: ${text}`);
      const [old, current] = [was!.get(name), is!.get(name)];
      if (old && current) compare(old, current, note);
      // A view's URI changes with its content, and the old one keeps resolving.
      else note(!current && !name.startsWith('ui://views/'), current ? 'it is new' : 'it is gone');
    }
  }
  return diff;
}
