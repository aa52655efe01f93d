import type { AbstractHttpAdapter } from '@nestjs/core';

/** Puts `around` between the router and Nest's handler of the `@All()` route at a path. Call it before the routes are built. */
export function wrapRoute(
  adapter: AbstractHttpAdapter,
  path: () => string,
  around: (args: unknown[], nestPass: () => unknown) => unknown,
): void {
  const register = adapter.all.bind(adapter) as (...args: unknown[]) => unknown;
  adapter.all = ((...given: [unknown, Function]): unknown => {
    const [pattern, handler] = given;
    if (pattern !== path()) return register(...given);
    const wrapped = (...args: unknown[]): unknown => around(args, () => handler(...args));
    for (const key of Reflect.getMetadataKeys(handler))
      Reflect.defineMetadata(key, Reflect.getMetadata(key, handler), wrapped);
    return register(
      pattern,
      Object.defineProperty(Object.assign(wrapped, handler), 'name', { value: handler.name }),
    );
  }) as AbstractHttpAdapter['all'];
}
