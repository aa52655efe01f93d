import { AsyncLocalStorage } from 'node:async_hooks';
import type { Call, CallSource } from './call.js';
import { Cancellation } from './cancellation.js';
import { Elicitation } from './elicitation.js';
import { McpConnection } from './mcp-connection.js';
import { McpInteractions } from './mcp-interactions.js';
import { McpLog } from './mcp-log.js';
import { Progress } from './progress.js';
import { Roots } from './roots.js';
import { Sampling } from './sampling.js';

export type FrameworkType = new (source: CallSource) => object;

export const FRAMEWORK_TYPES: readonly FrameworkType[] = [
  McpLog,
  Progress,
  Cancellation,
  McpConnection,
  Roots,
  Sampling,
  Elicitation,
  McpInteractions,
];

/** The framework types as singletons, each of which resolves to the call in progress. */
export class AmbientCall {
  private needed: boolean | undefined = undefined;
  private readonly storage = new AsyncLocalStorage<Call>();
  private readonly singletons = new Map(
    FRAMEWORK_TYPES.map((type) => [type, new type(() => this.current(type))]),
  );

  constructor(private readonly isInjected: () => boolean) {}

  /** Async context slows every promise in the process, so it is used only if some provider injects a type. */
  get isNeeded(): boolean {
    return (this.needed ??= this.isInjected());
  }

  singletonOf(type: FrameworkType): object {
    return this.singletons.get(type)!;
  }

  run<Result>(call: Call, work: () => Result): Result {
    return this.isNeeded ? this.storage.run(call, work) : work();
  }

  current(type: { readonly name: string }): Call {
    const call = this.storage.getStore();
    if (call) return call;
    throw new Error(
      `${type.name} was used outside an MCP call. It works while a tool, prompt or resource runs, ` +
        'as a parameter of that method or as an injected dependency of a provider.',
    );
  }
}
