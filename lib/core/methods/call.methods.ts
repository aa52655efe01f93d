import type { Exchange } from '../../context/exchange.js';
import type { Settings } from '../../options/settings.js';
import { invalidParams, resourceNotFound } from '../../protocol/protocol-errors.js';
import type { Revision } from '../../protocol/revisions.js';
import { readUri } from '../../protocol/uri.js';
import { CACHE, type Cacheable, type McpResult } from '../../protocol/wire-types.js';
import { toMethodResult } from '../../results/method-results.js';
import { toPromptResult } from '../../results/prompt-results.js';
import { toResourceResult } from '../../results/resource-results.js';
import { type CoercionMode, FROM_TEXT } from '../../schema/json/coercer.js';
import { quote } from '../../utils/json.js';
import { after, isThenable, type MaybePromise } from '../../utils/maybe-promise.js';
import type { Access } from '../access.js';
import type { CallExecutor } from '../call-executor.js';
import type { Catalog } from '../catalog.js';
import { type CallTarget, type ClientRequest, stringParam } from '../client-request.js';
import type {
  MethodDefinition,
  ResourceDefinition,
  TemplateDefinition,
  ToolDefinition,
} from '../definition.js';
import type { Extensions } from '../extensions.js';
import { resultOfTool } from './tool-result.js';

/** `tools/call`, `prompts/get`, `resources/read` and the methods of extensions. Each finds what the request names. */
export class CallMethods {
  private readonly toolMode: CoercionMode;
  private readonly promptMode: CoercionMode;

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly executor: CallExecutor,
    private readonly extensions: Extensions,
  ) {
    const stripsUnknown = settings.unknownArguments === 'strip';
    this.toolMode = {
      parsesStrings: settings.coerceArguments,
      dropsNulls: settings.coerceArguments,
      stripsUnknown,
    };
    this.promptMode = { ...FROM_TEXT, stripsUnknown };
  }

  callTool(request: ClientRequest): MaybePromise<McpResult> {
    const { params, exchange, revision } = request;
    const asked = stringParam(params, 'name');
    const redirect = this.extensions.redirectOf(asked, params.arguments);
    const name = redirect?.name ?? asked;
    return after(this.access.visible(this.catalog.get('tool', name), exchange), (tool) => {
      if (!tool) throw invalidParams(`Unknown tool: ${quote(name)}`);
      const target = this.toolTarget(tool, (redirect ?? params).arguments, revision, exchange.pathParams);
      return this.executor.execute(
        request,
        redirect ? { ...target, sent: JSON.stringify(redirect.arguments ?? {}) } : target,
      );
    });
  }

  toolTarget(
    tool: ToolDefinition,
    args: unknown,
    revision: Revision,
    supplied?: Exchange['pathParams'],
  ): CallTarget {
    const input = tool.invoker.input.convert(args, supplied ? { ...this.toolMode, supplied } : this.toolMode);
    return {
      kind: 'tool',
      definition: tool,
      input,
      toResult: (returned) => resultOfTool(tool, returned, revision),
    };
  }

  async callExtension(request: ClientRequest, definition: MethodDefinition): Promise<McpResult> {
    const { _meta, ...params } = request.params;
    const input = definition.invoker.input.convert(params, this.toolMode);
    const result = await this.executor.execute(request, {
      kind: 'method',
      definition,
      input,
      toResult: toMethodResult,
    });
    request.exchange.endpoint?.markCounted();
    return result;
  }

  async getPrompt(request: ClientRequest): Promise<McpResult> {
    const name = stringParam(request.params, 'name');
    const prompt = await this.access.visible(this.catalog.get('prompt', name), request.exchange);
    if (!prompt) throw invalidParams(`Unknown prompt: ${quote(name)}`);
    const input = prompt.invoker.input.convert(request.params.arguments, this.promptMode);
    const toResult: CallTarget['toResult'] = (returned) =>
      toPromptResult(returned, prompt.info.description, request.revision);
    return await this.executor.execute(request, { kind: 'prompt', definition: prompt, input, toResult });
  }

  async readResource(request: ClientRequest): Promise<McpResult> {
    const uri = stringParam(request.params, 'uri');
    const target = await this.resourceTarget(request, uri, 'resource');
    const { cacheTtl = this.settings.cacheTtl, cacheScope = this.settings.cacheScope ?? 'private' } =
      target.definition.options;
    // What depends on the user's answers must not be cached.
    const isRetry = (request.params.requestState ?? request.params.inputResponses) != null;
    const cache = isRetry ? { ttl: 0, scope: 'private' as const } : { ttl: cacheTtl, scope: cacheScope };
    const result = await this.executor.execute(request, target);
    return result.resultType ? result : ({ ...result, [CACHE]: cache } as Cacheable);
  }

  /** Throws unless the caller could read the resource. */
  async authorizeSubscription(request: ClientRequest, uri: string): Promise<void> {
    const target = await this.resourceTarget(request, uri, 'subscription');
    await this.executor.execute(request, { ...target, afterGuards: () => ({}) });
  }

  private async resourceTarget(
    { exchange }: ClientRequest,
    uri: string,
    kind: 'resource' | 'subscription',
  ): Promise<CallTarget & { definition: ResourceDefinition | TemplateDefinition }> {
    const normal = readUri(uri);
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
      const toResult: CallTarget['toResult'] = (returned) =>
        toResourceResult(returned, normal, definition.options.mimeType);
      return { kind, definition, uri, input, args: { ...variables, ...input.value }, toResult };
    }
    throw resourceNotFound(uri);
  }
}
