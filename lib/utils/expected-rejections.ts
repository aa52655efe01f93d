const reasons = new WeakSet<object>();
const promises = new WeakSet<object>();
let isInstalled = false;

const isExpected = (reason: unknown): boolean =>
  reasons.has(reason as object) || reasons.has((reason as Error | undefined)?.cause as object);

/**
 * Keeps this reason from ending the process through a promise that the app has derived and not awaited yet.
 * A listener for `unhandledRejection` would also change what every other rejection does, so the event is filtered.
 */
export function expectRejection(reason: unknown): void {
  if (typeof reason !== 'object' || reason === null) return;
  reasons.add(reason);
  if (isInstalled) return;
  isInstalled = true;
  const emit = process.emit as (event: string, ...args: object[]) => boolean;
  process.emit = function (this: unknown, event: string, ...args: object[]): boolean {
    if (event === 'unhandledRejection' && isExpected(args[0])) return !!promises.add(args[1]!);
    return (event === 'rejectionHandled' && promises.has(args[0]!)) || emit.call(this, event, ...args);
  } as typeof process.emit;
}
