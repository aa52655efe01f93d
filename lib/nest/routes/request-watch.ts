import type { Socket } from 'node:net';
import lazy from '../../utils/lazy.cjs';
import { hasIdentified } from '../../core/access.js';
import type { McpRequest } from '../../options/module-options.js';

type Fields = Record<string, unknown>;

const STATE = Symbol('watched fields');
/** `path` and `query` are read from `url`. */
const MESSAGE_FIELDS = ['method', 'url', 'originalUrl', 'baseUrl', 'route'];
/** What Fastify's request does not read from Node's. */
const WRAPPER_FIELDS = ['originalUrl', 'routeOptions'];

interface Watchable {
  [STATE]: { readonly values: Fields; watch: RequestWatch | undefined };
}

const accessorOf = (field: string): PropertyDescriptor => ({
  configurable: true,
  enumerable: true,
  get(this: Watchable): unknown {
    this[STATE].watch?.note(field);
    return this[STATE].values[field];
  },
  set(this: Watchable, value: unknown): void {
    this[STATE].values[field] = value;
  },
});
const ACCESSORS = Object.fromEntries(MESSAGE_FIELDS.map((field) => [field, accessorOf(field)]));
const IGNORED = { set(): void {} };

/** Has its accessors from the start. To turn a field into one later would slow every use of the object. */
export class WatchableMessage extends lazy.http().IncomingMessage {
  constructor(socket: Socket) {
    super(socket);
    (this as unknown as Watchable)[STATE] = {
      values: {
        method: undefined,
        url: undefined,
        originalUrl: undefined,
        baseUrl: undefined,
        route: undefined,
      },
      watch: undefined,
    };
    // Its own, since adapters replace the prototype.
    Object.defineProperties(this, ACCESSORS);
  }
}
Object.defineProperties(WatchableMessage.prototype, { method: IGNORED, url: IGNORED });

/** Notes what the global guards read of a route tool's request, and what they put on it. */
export class RequestWatch {
  hasReadUrl = false;
  hasReadMethod = false;
  private readonly copies: [watched: Fields, copy: Fields][];
  private readonly undo: (() => void)[] = [];
  private readonly state: Watchable[typeof STATE];

  constructor(private readonly request: McpRequest) {
    this.copies = layersOf(request).map((layer) => [layer, { ...layer }]);
    const [own, raw] = objectsOf(request);
    this.state = ((raw ?? own) as unknown as Watchable)[STATE];
    this.state.watch = this;
    if (raw) for (const field of WRAPPER_FIELDS) this.watch(own!, field, () => this.note(field));
  }

  note(field: string): void {
    if (field === 'method') this.hasReadMethod = true;
    else this.hasReadUrl = true;
  }

  /** Gives the endpoint's request what the guards have put on this one, as if they had run there. */
  finish(endpointRequest: McpRequest): { hasIdentified: boolean } {
    this.state.watch = undefined;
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
