import type { MethodDefinition } from '../core/definition.js';
import type { Method } from '../core/dispatcher.js';
import type { Extensions } from '../core/extensions.js';
import type { CallMethods } from '../core/methods/call.methods.js';
import type { ProtocolEra } from '../protocol/revisions.js';

/** The JSON-RPC methods of one era: the protocol's own, and those of the extensions. */
export class MethodTable {
  private readonly own: ReadonlyMap<string, Method>;

  constructor(
    private readonly era: ProtocolEra,
    own: Iterable<[string, Method]>,
    private readonly extensions: Extensions,
    private readonly calls: CallMethods,
  ) {
    this.own = new Map(own);
  }

  get(name: string): Method | undefined {
    const own = this.own.get(name);
    const definition = own ? undefined : this.ofExtension(name);
    return own ?? (definition && ((request) => this.calls.callExtension(request, definition)));
  }

  ofExtension(name: string): MethodDefinition | undefined {
    const found = this.extensions.methods.get(name);
    return found && (found.extension.options.era ?? this.era) === this.era ? found.definition : undefined;
  }
}
