import type { ModulesContainer } from '@nestjs/core';
import type { MethodHost } from './method-host.js';

const OPTIONS_TOKEN = 'THROTTLER:MODULE_OPTIONS';
const SKIP_KEY = 'THROTTLER:SKIP';

type Throttlers = readonly { name?: string }[];
type Handler = MethodHost['method'];

/** Keeps `@nestjs/throttler` from counting a request, as `@SkipThrottle()` does. The package need not be installed. */
export class Throttling {
  private names: string[] | undefined = undefined;
  private readonly handlers = new WeakMap<Handler, Handler>();

  constructor(private readonly modules: ModulesContainer) {}

  get isUsed(): boolean {
    return this.throttlerNames().length > 0;
  }

  /** A handler for guards to see: it has the method's name and metadata, and skips every throttler. */
  uncounted(method: Handler): Handler {
    if (!this.isUsed) return method;
    let handler = this.handlers.get(method);
    if (!handler) {
      handler = Object.defineProperty(
        Object.assign(() => {}, method),
        'name',
        { value: method.name },
      );
      for (const key of Reflect.getMetadataKeys(method))
        Reflect.defineMetadata(key, Reflect.getMetadata(key, method), handler);
      for (const name of this.throttlerNames()) Reflect.defineMetadata(SKIP_KEY + name, true, handler);
      this.handlers.set(method, handler);
    }
    return handler;
  }

  private throttlerNames(): string[] {
    return (this.names ??= [...this.modules.values()].flatMap(({ providers }) => {
      const options = providers.get(OPTIONS_TOKEN)?.instance as
        Throttlers | { throttlers: Throttlers } | undefined;
      const throttlers = options && 'throttlers' in options ? options.throttlers : options;
      return (throttlers ?? []).map(({ name }) => name ?? 'default');
    }));
  }
}
