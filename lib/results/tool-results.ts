import type { Revision } from '../protocol/revisions.js';
import type { JsonSchema, MethodResult } from '../protocol/wire-types.js';
import { isJsonObject, type JsonObject, jsonString } from '../utils/json.js';
import { after, type MaybePromise } from '../utils/maybe-promise.js';
import { binaryContent, isBinary, textOf, toBlock } from './blocks.js';
import { holdsContent, isToolResult, type ToolResult } from './content.js';
import { NOT_CALLED, onlyCandidate, type Returned, unwrap, wrappedCandidates } from './envelope.js';
import { toJsonValue } from './json-value.js';
import type { OutputSchema, ProjectedOutput } from './output-schema.js';

const isExplicit = (value: unknown): boolean => isToolResult(value) || holdsContent(value) || isBinary(value);

const textContent = (text: string): string => `"content":[{"type":"text","text":${jsonString(text)}}]`;

export function toolError(message: string): MethodResult {
  return { members: `${textContent(message)},"isError":true` };
}

/** Before 2026-07-28 structured content must be an object, so any other root goes under `result`. */
export function publishedOutputSchema(schema: JsonSchema, revision: Revision): JsonSchema {
  if (revision.anyStructuredRoot || schema.type === 'object') return schema;
  const moved = JSON.stringify(schema).replace(
    /"\$ref":"#(?=["/])(?!\/(\$defs|definitions)\/)/g,
    '"$ref":"#/properties/result',
  );
  const { $schema, $defs, definitions, ...result } = JSON.parse(moved) as JsonSchema;
  return {
    $schema,
    type: 'object',
    properties: { result },
    required: ['result'],
    additionalProperties: false,
    $defs,
    definitions,
  };
}

export function encodeToolResult(
  returned: Returned,
  output: OutputSchema | undefined,
  revision: Revision,
): MaybePromise<MethodResult> {
  const value = unwrap(returned, isExplicit);
  if (isToolResult(value)) return encodeInFull(value, output, revision);
  if (output) return encodeStructured(returned, output, revision);
  if (value === undefined) return { members: '"content":[]' };
  if (!isExplicit(value)) return { members: textContent(textOf(value)) };
  return after(isBinary(value) ? binaryContent(value) : value, (blocks) => ({
    members: contentMember([blocks].flat(), revision),
  }));
}

async function encodeStructured(
  returned: Returned,
  output: OutputSchema,
  revision: Revision,
): Promise<MethodResult> {
  const json = JSON.stringify(await projectWrapped(returned, output));
  return {
    members: textContent(json) + structuredMember(json, output.jsonSchema.type === 'object', revision),
  };
}

function contentMember(blocks: readonly unknown[], revision: Revision): string {
  return `"content":${JSON.stringify(blocks.filter((block) => block != null).map((block) => toBlock(block, revision)))}`;
}

function structuredMember(json: string, isObject: boolean, revision: Revision): string {
  if (!revision.structuredOutput) return '';
  return `,"structuredContent":${isObject || revision.anyStructuredRoot ? json : `{"result":${json}}`}`;
}

async function encodeInFull(
  result: ToolResult,
  output: OutputSchema | undefined,
  revision: Revision,
): Promise<MethodResult> {
  let structured: unknown;
  // Clients check even an error's structured content against the schema.
  if (!output) structured = toJsonValue(result.structuredContent);
  else if (!result.isError) structured = accept(await output.project(result.structuredContent));
  const json = structured === undefined ? undefined : JSON.stringify(structured);
  const isObject = output ? output.jsonSchema.type === 'object' : isJsonObject(structured);
  return {
    members:
      contentMember(result.content ?? [json], revision) +
      (json === undefined ? '' : structuredMember(json, isObject, revision)) +
      (result.isError ? ',"isError":true' : ''),
    meta: toJsonValue(result.meta) as JsonObject | undefined,
  };
}

function accept({ value, issues }: ProjectedOutput): unknown {
  if (issues.list.length > 0)
    throw new Error(
      `The result does not match the outputSchema: ${issues.describe('the result').replaceAll('\n', ' ')}`,
    );
  return value;
}

async function projectWrapped(returned: Returned, output: OutputSchema): Promise<unknown> {
  const original = returned.original === NOT_CALLED ? undefined : returned.original;
  const root = await output.project(returned.value, original);
  const candidates = wrappedCandidates(returned);
  if (candidates.length === 0) return accept(root);
  const rootFits = fits(root, returned.value);
  if (rootFits && !addsKeys(returned)) return root.value;
  const projections = await Promise.all(candidates.map((candidate) => output.project(candidate, original)));
  const fitting = projections.filter((projection, index) => fits(projection, candidates[index]));
  const isOriginal = candidates.includes(returned.original);
  return accept(
    onlyCandidate(rootFits && !(isOriginal && fitting.length > 0) ? [root, ...fitting] : fitting) ?? root,
  );
}

/** Cutting an envelope down to optional fields leaves `{}`, which is valid but wrong. */
function fits({ value, issues }: ProjectedOutput, source: unknown): boolean {
  const isEmptied =
    isJsonObject(value) && Object.keys(value).length === 0 && Object.keys(source as object).length > 0;
  return issues.list.length === 0 && !isEmptied;
}

function addsKeys({ value, original }: Returned): boolean {
  if (original === NOT_CALLED) return false;
  return !isJsonObject(original) || Object.keys(value as object).some((key) => !(key in original));
}
