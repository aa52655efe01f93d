import type { Revision } from '../../protocol/revisions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import { isToolResult } from '../../results/content.js';
import type { Returned } from '../../results/envelope.js';
import { toJsonValue } from '../../results/json-value.js';
import { withinLength } from '../../results/result-length.js';
import { isExplicit, toToolResult } from '../../results/tool-results.js';
import { isWireToolResult } from '../../results/wire-results.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';
import type { ToolDefinition } from '../definition.js';

/** What a tool's method has returned, as its `result` and `maxResultLength` options want it. */
export function resultOfTool(
  { options, output }: ToolDefinition,
  returned: Returned,
  revision: Revision,
): MaybePromise<McpResult> {
  const { result: reshape, maxResultLength: limit } = options;
  if (!reshape && !limit) return toToolResult(returned, output, revision);
  return (async () => {
    const { value } = returned;
    const isFailure = (isToolResult(value) || isWireToolResult(value)) && value.isError;
    // As JSON, so that spreading an entity cannot bring back what its class hides.
    const reshaped =
      reshape && !isFailure
        ? await reshape(isExplicit(value) ? value : structuredClone(toJsonValue(value)))
        : value;
    const result = await toToolResult(
      reshape ? { value: reshaped, original: reshaped } : returned,
      output,
      revision,
    );
    return limit ? withinLength(result, limit, output, revision) : result;
  })();
}
