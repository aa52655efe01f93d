import type { Revision } from '../../protocol/revisions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import { textOf } from '../../results/blocks.js';
import { isJsonObject } from '../../utils/json.js';
import { isToolResult, ToolResult } from '../../results/content.js';
import type { Returned } from '../../results/envelope.js';
import { toJsonValue } from '../../results/json-value.js';
import { withinLength } from '../../results/result-length.js';
import { isExplicit, toToolResult } from '../../results/tool-results.js';
import { isWireToolResult } from '../../results/wire-results.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';
import type { ToolDefinition } from '../definition.js';

/** What a tool's method has returned, as its `result` and `maxResultLength` options want it. */
export function resultOfTool(
  { options, output, isStructured }: ToolDefinition,
  returned: Returned,
  revision: Revision,
): MaybePromise<McpResult> {
  const { result: reshape, maxResultLength: limit } = options;
  if (!reshape && !limit && !(isStructured && !output)) return toToolResult(returned, output, revision);
  return (async () => {
    const { value } = returned;
    const isFailure = (isToolResult(value) || isWireToolResult(value)) && value.isError;
    // As JSON, so that spreading an entity cannot bring back what its class hides.
    const reshaped =
      reshape && !isFailure
        ? await reshape(isExplicit(value) ? value : structuredClone(toJsonValue(value)))
        : value;
    const final =
      isStructured && !output
        ? asStructured(returned.isJsonText && !reshape ? JSON.parse(value as string) : reshaped)
        : reshaped;
    const result = await toToolResult(
      reshape || final !== value ? { value: final, original: final } : returned,
      output,
      revision,
    );
    return limit ? withinLength(result, limit, output, revision) : result;
  })();
}

function asStructured(value: unknown): unknown {
  if (value === undefined) return new ToolResult({ content: [], structuredContent: {} });
  if (isExplicit(value) || isWireToolResult(value)) return value;
  const json = toJsonValue(value);
  return new ToolResult({
    content: [textOf(json)],
    structuredContent: isJsonObject(json) ? json : { result: json },
  });
}
