import { hasIdentified } from '../../core/access.js';
import type { McpRequest } from '../../options/module-options.js';

type Fields = Record<string, unknown>;

const URL_FIELDS = ['url', 'originalUrl', 'path', 'baseUrl', 'route', 'routeOptions'];

/** Notes what the global guards read of a route tool's request, and what they put on it. */
export class RequestWatch {
  hasReadUrl = false;
  hasReadMethod = false;
  private readonly copies: [watched: Fields, copy: Fields][];
  private readonly undo: (() => void)[] = [];

  constructor(private readonly request: McpRequest) {
    this.copies = layersOf(request).map((layer) => [layer, { ...layer }]);
    for (const layer of objectsOf(request)) {
      for (const field of URL_FIELDS) this.watch(layer, field, () => (this.hasReadUrl = true));
      this.watch(layer, 'method', () => (this.hasReadMethod = true));
    }
  }

  /** Gives the endpoint's request what the guards have put on this one, as if they had run there. */
  finish(endpointRequest: McpRequest): { hasIdentified: boolean } {
    for (const undo of this.undo) undo();
    const targets = layersOf(endpointRequest);
    this.copies.forEach(([watched, copy], index) => {
      for (const key of Object.keys(watched))
        if (watched[key] !== copy[key] && !key.startsWith('_') && targets[index])
          Reflect.set(targets[index], key, watched[key]);
    });
    return { hasIdentified: hasIdentified(this.request, this.copies[0]![1].user) };
  }

  private watch(target: Fields, field: string, onRead: () => void): void {
    if (!(field in target)) return;
    const own = Object.getOwnPropertyDescriptor(target, field);
    let isWatching = true;
    const stop = (): void => {
      if (isWatching) void (own ? Object.defineProperty(target, field, own) : delete target[field]);
      isWatching = false;
    };
    Object.defineProperty(target, field, {
      configurable: true,
      enumerable: own?.enumerable,
      get() {
        onRead();
        stop();
        return target[field];
      },
      set(value: unknown) {
        stop();
        target[field] = value;
      },
    });
    this.undo.push(stop);
  }
}

/** Fastify's request wraps Node's. */
function objectsOf(request: McpRequest): Fields[] {
  const { raw } = request as { raw?: Fields };
  return [request as unknown as Fields, ...(raw ? [raw] : [])];
}

function layersOf(request: McpRequest): Fields[] {
  const [own, raw] = objectsOf(request);
  return [own!, request.headers, ...(raw ? [raw] : [])];
}
