import type { MethodHost } from './method-host.js';
import * as nestConstants from '@nestjs/common/constants.js';

const NEST_KEYS: readonly unknown[] = Object.values(nestConstants);
/** What guards do not decide access by. */
const INERT_KEY = /^(design:|swagger\/|nest-mcp-server:|THROTTLER:)/;

const known = new WeakMap<MethodHost, boolean>();

/** Whether a method or its class carries something, such as `@Public()`, by which a global guard may exempt it. */
export function hasOwnMetadata(host: MethodHost): boolean {
  let found = known.get(host);
  if (found === undefined) {
    const keys = [host.method, host.classRef].flatMap(
      (target) => Reflect.getMetadataKeys(target) as unknown[],
    );
    found =
      Object.keys(host.method).length > 0 ||
      keys.some((key) => !NEST_KEYS.includes(key) && !INERT_KEY.test(String(key)));
    known.set(host, found);
  }
  return found;
}
