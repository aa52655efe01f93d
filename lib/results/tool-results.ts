import { encodeObject, RawJson } from '../protocol/encoding.js';
import type { Revision } from '../protocol/revisions.js';
import type { JsonSchema, McpResult } from '../protocol/wire-types.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { after, type MaybePromise } from '../utils/maybe-promise.js';
import { binaryContent, isBinary, textOf, toBlock } from './blocks.js';
import { holdsContent, isToolResult, ToolResult } from './content.js';
import { NOT_CALLED, onlyCandidate, type Returned, unwrap, wrappedCandidates } from './envelope.js';
import { toJsonValue } from './json-value.js';
import type { OutputSchema, ProjectedOutput } from './output-schema.js';
import { isWireToolResult } from './wire-results.js';

export const isExplicit = (value: unknown): boolean =>
  isToolResult(value) || holdsContent(value) || isBinary(value);

const textResult = (text: string): McpResult => ({ content: [{ type: 'text', text }] });

export function toolError(message: string): McpResult {
  return { content: [{ type: 'text', text: message }], isError: true };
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

export function toToolResult(
  returned: Returned,
  output: OutputSchema | undefined,
  revision: Revision,
): MaybePromise<McpResult> {
  if (typeof returned.value === 'string' && !output) return textResult(returned.value);
  const wire = isWireToolResult(returned.original) ? unwrap(returned, isWireToolResult) : returned.value;
  // An output schema may describe data of just that shape.
  if (isWireToolResult(wire) && (!output || wire.isError || wire.structuredContent !== undefined))
    return resultInFull(
      new ToolResult({
        ...wire,
        content: wire.content!.length > 0 ? wire.content : undefined,
        meta: wire._meta,
      }),
      output,
      revision,
    );
  const value = unwrap(returned, isExplicit);
  if (isToolResult(value)) return resultInFull(value, output, revision);
  if (output) return structuredResult(returned, output, revision);
  if (value === undefined) return { content: [] };
  if (!isExplicit(value)) return textResult(textOf(value));
  return after(isBinary(value) ? binaryContent(value) : value, (blocks) => ({
    content: blocksOf([blocks].flat(), revision),
  }));
}

async function structuredResult(
  returned: Returned,
  output: OutputSchema,
  revision: Revision,
): Promise<McpResult> {
  const json = JSON.stringify(await projectWrapped(returned, output));
  return {
    ...textResult(json),
    structuredContent: structuredOf(json, output.jsonSchema.type === 'object', revision),
  };
}

function blocksOf(blocks: readonly unknown[], revision: Revision): JsonObject[] {
  return blocks.filter((block) => block != null).map((block) => toBlock(block, revision));
}

/** The text block has the same JSON, which is made once. */
function structuredOf(json: string, isObject: boolean, revision: Revision): RawJson | undefined {
  if (!revision.structuredOutput) return undefined;
  return isObject || revision.anyStructuredRoot
    ? new RawJson(json)
    : encodeObject({ result: new RawJson(json) });
}

async function resultInFull(
  result: ToolResult,
  output: OutputSchema | undefined,
  revision: Revision,
): Promise<McpResult> {
  let structured: unknown;
  // Clients check even an error's structured content against the schema.
  if (!output) structured = toJsonValue(result.structuredContent);
  else if (!result.isError) structured = accept(await output.project(result.structuredContent));
  const json = structured === undefined ? undefined : JSON.stringify(structured);
  const isObject = output ? output.jsonSchema.type === 'object' : isJsonObject(structured);
  return {
    content: blocksOf(result.content ?? [json ?? result.structuredContent], revision),
    structuredContent: json === undefined ? undefined : structuredOf(json, isObject, revision),
    isError: result.isError ? true : undefined,
    _meta: toJsonValue(result.meta) as JsonObject | undefined,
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
