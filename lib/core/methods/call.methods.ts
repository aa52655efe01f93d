import type { Settings } from '../../options/settings.js';
import { LIMITS } from '../../protocol/limits.js';
import { invalidParams, resourceNotFound } from '../../protocol/protocol-errors.js';
import { normalizeUri } from '../../protocol/uri.js';
import { EMPTY_RESULT, type MethodResult } from '../../protocol/wire-types.js';
import { encodePromptResult } from '../../results/prompt-results.js';
import { encodeResourceResult } from '../../results/resource-results.js';
import { encodeToolResult } from '../../results/tool-results.js';
import { type CoercionMode, FROM_TEXT } from '../../schema/json/coercer.js';
import { quote } from '../../utils/json.js';
import { after, isThenable, type MaybePromise } from '../../utils/maybe-promise.js';
import type { Access } from '../access.js';
import type { CallExecutor, CallTarget } from '../call-executor.js';
import type { Catalog } from '../catalog.js';
import { type ClientRequest, stringParam } from '../client-request.js';
import type { ResourceDefinition, TemplateDefinition, ToolDefinition } from '../definition.js';

/** `tools/call`, `prompts/get` and `resources/read`. */
export class CallMethods {
  private readonly toolMode: CoercionMode;
  private readonly promptMode: CoercionMode;

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly executor: CallExecutor,
  ) {
    const stripsUnknown = settings.unknownArguments === 'strip';
    this.toolMode = {
      parsesStrings: settings.coerceArguments,
      dropsNulls: settings.coerceArguments,
      stripsUnknown,
    };
    this.promptMode = { ...FROM_TEXT, stripsUnknown };
  }

  callTool(request: ClientRequest): MaybePromise<MethodResult> {
    const name = stringParam(request.params, 'name');
    return after(this.access.visible(this.catalog.get('tool', name), request.exchange), (tool) => {
      if (!tool) throw invalidParams(`Unknown tool: ${quote(name)}`);
      const target = this.toolTarget(tool, request.params.arguments, request);
      return this.executor.perform(request, target, (returned) =>
        encodeToolResult(returned, tool.output, request.revision),
      );
    });
  }

  toolTarget(tool: ToolDefinition, args: unknown, request?: ClientRequest): CallTarget {
    const schema = tool.invoker.input;
    const input = schema.convert(args, this.toolMode);
    if (tool.headerParams.length > 0) request?.era.checkArguments?.(request, tool, input.value);
    return { kind: 'tool', definition: tool, input };
  }

  async getPrompt(request: ClientRequest): Promise<MethodResult> {
    const name = stringParam(request.params, 'name');
    const prompt = await this.access.visible(this.catalog.get('prompt', name), request.exchange);
    if (!prompt) throw invalidParams(`Unknown prompt: ${quote(name)}`);
    const input = prompt.invoker.input.convert(request.params.arguments, this.promptMode);
    return await this.executor.perform(request, { kind: 'prompt', definition: prompt, input }, (returned) =>
      encodePromptResult(returned, prompt.info.description, request.revision),
    );
  }

  async readResource(request: ClientRequest): Promise<MethodResult> {
    const uri = stringParam(request.params, 'uri');
    const target = await this.resourceTarget(request, uri, 'resource');
    const {
      mimeType,
      cacheTtl = this.settings.cacheTtl,
      cacheScope = this.settings.cacheScope ?? 'private',
    } = target.definition.options;
    // What depends on the user's answers must not be cached.
    const isRetry = (request.params.requestState ?? request.params.inputResponses) != null;
    const cache = isRetry ? { ttl: 0, scope: 'private' as const } : { ttl: cacheTtl, scope: cacheScope };
    const result = await this.executor.perform(request, target, async (returned) => ({
      members: await encodeResourceResult(returned, normalizeUri(uri), mimeType),
    }));
    return result.type ? result : { members: result.members, cache };
  }

  /** Throws unless the caller could read the resource. */
  async authorizeSubscription(request: ClientRequest, uri: string): Promise<void> {
    await this.executor.guarded(
      request,
      await this.resourceTarget(request, uri, 'subscription'),
      async () => EMPTY_RESULT,
    );
  }

  private async resourceTarget(
    { exchange }: ClientRequest,
    uri: string,
    kind: 'resource' | 'subscription',
  ): Promise<CallTarget & { definition: ResourceDefinition | TemplateDefinition }> {
    // An encoded character can take twelve, and the limit is on the encoded form.
    const normal = normalizeUri(uri.slice(0, LIMITS.uriLength + 1));
    if (normal.length > LIMITS.uriLength)
      throw invalidParams(`The URI is longer than the limit of ${LIMITS.uriLength} characters`);
    const fixed = this.catalog.get('resource', normal);
    const candidates = this.catalog.templatesFor(normal);
    for (const definition of fixed ? [fixed, ...candidates] : candidates) {
      // Visibility comes first: an error from matching would give a hidden template away.
      const shown = this.access.visible(definition, exchange);
      if (!(isThenable(shown) ? await shown : shown)) continue;
      const variables = definition.kind === 'resource' ? {} : definition.template.match(normal);
      if (!variables) continue;
      const input = definition.invoker.input.convert(variables, FROM_TEXT);
      // Guards also see the variables that the method does not bind.
      return { kind, definition, uri, input, args: { ...variables, ...input.value } };
    }
    throw resourceNotFound(uri);
  }
}
