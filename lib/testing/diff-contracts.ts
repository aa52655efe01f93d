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
const PROMISES: Readonly<Record<string, boolean>> = {
  readOnlyHint: true,
  idempotentHint: true,
  destructiveHint: false,
};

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

const changedFields = (before: JsonObject, after: JsonObject): string[] =>
  Object.keys({ ...before, ...after }).filter(
    (field) => canonicalJson(before[field] ?? null) !== canonicalJson(after[field] ?? null),
  );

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
  const [was, is] = [before, after].map(({ annotations = {} }) => annotations) as [JsonObject, JsonObject];
  for (const hint of changedFields(was, is)) {
    const isLost = hint in PROMISES && was[hint] === PROMISES[hint] && !is.readOnlyHint;
    note(isLost, isLost ? `${hint} is no longer ${PROMISES[hint]}` : `annotations.${hint} has changed`);
  }
  if (isForModel(before) && !isForModel(after)) note(true, 'it is now for views only');
  for (const field of changedFields(before, after))
    if (!['inputSchema', 'outputSchema', 'arguments', 'annotations'].includes(field))
      note(field in before && ['mimeType', 'securitySchemes'].includes(field), `${field} has changed`);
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
