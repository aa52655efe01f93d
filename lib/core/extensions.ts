import { extensionsUsedBy, type McpExtensionOptions } from '../decorators/mcp-extension.decorator.js';
import type { McpDefinition } from '../options/module-options.js';
import { ProblemList } from '../utils/definition-errors.js';
import { messageOf } from '../utils/logging.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { Definition, MethodDefinition } from './definition.js';
import type { McpHooks, McpRedirect, McpServerHandle } from './extension-api.js';

type Around = 'onRequest' | 'onList' | 'onCall';

export interface Extension {
  readonly options: McpExtensionOptions;
  readonly hooks: McpHooks;
}

/** The extensions of one server, the outermost first. */
export class Extensions {
  readonly all: Extension[] = [];
  /** Those that have each hook. */
  readonly around: Record<Around, McpHooks[]> = { onRequest: [], onList: [], onCall: [] };
  readonly methods = new Map<
    string,
    { readonly definition: MethodDefinition; readonly extension: Extension }
  >();

  private readonly byDefinition = new WeakMap<McpDefinition, McpHooks[]>();

  add(extension: Extension): void {
    this.all.push(extension);
    for (const [name, list] of Object.entries(this.around))
      if (extension.hooks[name as Around]) list.push(extension.hooks);
  }

  aroundCallsOf(definition: McpDefinition): McpHooks[] {
    let found = this.byDefinition.get(definition);
    if (!found)
      this.byDefinition.set(
        definition,
        (found = this.around.onCall.filter((hooks) => hooks.hooksInto?.(definition) ?? true)),
      );
    return found;
  }

  redirectOf(name: string, args: unknown): McpRedirect | undefined {
    for (const { hooks } of this.all) {
      const redirect = hooks.redirectCall?.(name, args);
      if (redirect) return redirect;
    }
    return undefined;
  }

  /** The definition as the extensions want it. Throws every mistake that they find. */
  amend(definition: Definition, server: McpServerHandle): Definition {
    const problems = new ProblemList();
    for (const [id, remedy] of extensionsUsedBy(definition.info.handler))
      if (!this.all.some(({ options }) => options.id === id)) problems.add(remedy);
    let amended = definition;
    for (const { hooks } of this.all) {
      try {
        const { info } = amended;
        const { meta, isStructured = amended.isStructured } = hooks.onDefinition?.(info, server) ?? {};
        if (meta || isStructured !== amended.isStructured)
          amended = {
            ...amended,
            isStructured,
            info: Object.freeze({ ...info, meta: meta ? { ...info.meta, ...meta } : info.meta }),
          };
      } catch (error) {
        problems.add(messageOf(error));
      }
    }
    problems.throwIfAny();
    return amended;
  }
}

/** Runs `last` inside the hooks. What one of them passes to `next` goes on to `last`. */
export function throughHooks<Result extends object, Option = never>(
  hooks: readonly McpHooks[],
  call: (hooks: McpHooks, next: (option?: Option) => Promise<Result>) => Promise<Result>,
  last: (option: Option | undefined) => MaybePromise<Result>,
): Promise<Result> {
  async function from(index: number, option: Option | undefined): Promise<Result> {
    const current = hooks[index];
    if (!current) return last(option);
    const result = await call(current, (given) => from(index + 1, given ?? option));
    if (typeof result !== 'object' || result === null)
      throw new TypeError(
        `A hook of ${current.constructor.name} returned no result; return what next() gives`,
      );
    return result;
  }
  return from(0, undefined);
}
