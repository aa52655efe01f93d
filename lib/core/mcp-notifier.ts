import { normalizeUri } from '../protocol/uri.js';
import type { Bus, BusEvent } from '../store/bus.js';
import { logFailure } from '../utils/logging.js';
import { type Subscriptions, uriTopic } from './subscriptions.js';

/** Tells subscribed clients of changes, from anywhere in the app. */
export class McpNotifier {
  readonly #updated: BusEvent<string>;

  /** @internal */
  constructor(bus: Bus, subscriptions: Subscriptions) {
    this.#updated = bus.define('resource-updated', (uri: string) =>
      subscriptions.emit(uriTopic(uri), 'notifications/resources/updated', { uri }),
    );
  }

  /** Reaches the clients that subscribed to exactly this URI, on every instance. It never rejects. */
  resourceUpdated(uri: string): Promise<void> {
    return this.#updated
      .broadcast(normalizeUri(uri))
      .catch((error: unknown) => logFailure('Other instances were not told of a resource update', error));
  }
}
