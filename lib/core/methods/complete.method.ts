import { invalidParams } from '../../protocol/protocol-errors.js';
import type { McpResult } from '../../protocol/wire-types.js';
import { toCompletionResult } from '../../results/completion-results.js';
import { FROM_TEXT } from '../../schema/json/coercer.js';
import { getOwn, isJsonObject, type JsonObject, quote } from '../../utils/json.js';
import type { Access } from '../access.js';
import type { CallExecutor } from '../call-executor.js';
import type { Catalog } from '../catalog.js';
import { type ClientRequest, stringParam } from '../client-request.js';
import type { CompletionInput, PromptDefinition, TemplateDefinition } from '../definition.js';
import type { Invocation } from '../invoker.js';

const suggest = (values: string[]): McpResult => toCompletionResult({ value: values, original: values });

/** `completion/complete`, behind the guards of the prompt or template that it completes. */
export class CompleteMethod {
  constructor(
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly executor: CallExecutor,
  ) {}

  async complete(request: ClientRequest): Promise<McpResult> {
    const { ref, argument, context } = request.params;
    if (!isJsonObject(ref) || !isJsonObject(argument))
      throw invalidParams('"ref" and "argument" must be objects');
    const name = stringParam(argument, 'name');
    const prefix = argument.value == null ? '' : stringParam(argument, 'value');
    const definition = await this.targetOf(ref, request);
    if (!definition) return suggest([]);
    const given = isJsonObject(context) && isJsonObject(context.arguments) ? context.arguments : {};
    const others = Object.fromEntries(
      Object.entries(given).filter(
        ([key, value]) => definition.argumentNames.includes(key) && typeof value === 'string',
      ),
    );
    const schema = definition.invoker.input;
    const input = schema.convert(others, FROM_TEXT);

    const afterGuards = async (passed: Invocation): Promise<McpResult> => {
      const { call } = passed;
      if (!definition.argumentNames.includes(name)) {
        throw invalidParams(
          `Unknown argument ${quote(name)}; the valid ones are ${definition.argumentNames.join(', ') || '(none)'}`,
        );
      }
      const completer = await definition.completers.get(name)?.open(call);
      if (!completer) {
        const choices = choicesOf(getOwn(schema.properties, name));
        return suggest(choices.filter((choice) => choice.toLowerCase().startsWith(prefix.toLowerCase())));
      }
      await completer.authorize({ isCounted: false, passed });
      completer.values = { prefix, others } satisfies CompletionInput;
      return toCompletionResult(await completer.run());
    };
    const args = { ...others, ...input.value };
    return this.executor.execute(request, {
      kind: 'completion',
      definition,
      input,
      args,
      toResult: toCompletionResult,
      afterGuards,
    });
  }

  /** `undefined` for a fixed resource, which has nothing to complete. */
  private async targetOf(
    ref: JsonObject,
    { exchange }: ClientRequest,
  ): Promise<PromptDefinition | TemplateDefinition | undefined> {
    if (ref.type !== 'ref/prompt' && ref.type !== 'ref/resource')
      throw invalidParams('"ref.type" must be ref/prompt or ref/resource');
    const isPrompt = ref.type === 'ref/prompt';
    const key = stringParam(ref, isPrompt ? 'name' : 'uri');
    const target = await this.access.visible(
      this.catalog.get(isPrompt ? 'prompt' : 'resourceTemplate', key),
      exchange,
    );
    if (target || (!isPrompt && (await this.access.visible(this.catalog.get('resource', key), exchange))))
      return target;
    throw invalidParams(`Unknown ${isPrompt ? 'prompt' : 'resource template'}: ${quote(key)}`);
  }
}

function choicesOf(schema: unknown): string[] {
  if (!isJsonObject(schema)) return [];
  if (schema.type === 'boolean') return ['true', 'false'];
  if ('const' in schema) return [String(schema.const)];
  return Array.isArray(schema.enum)
    ? schema.enum.map(String)
    : [schema.anyOf, schema.oneOf, schema.items].flat().flatMap(choicesOf);
}
