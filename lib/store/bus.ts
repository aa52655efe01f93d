import { setTimeout as sleep } from 'node:timers/promises';
import { randomId } from '../utils/digest.js';
import type { McpServerStore } from './store.contract.js';

const EVERYONE = 'all';
const FORMAT = 1;
/** An instance that does not listen may only be connecting again. */
const RESEND_DELAYS = [100, 300, 600];

/** One kind of message between the instances of a server. */
export interface BusEvent<Payload> {
  /** Reaches this instance at once, and then the others. */
  broadcast(payload: Payload): Promise<void>;
  /** Returns whether that instance is listening. */
  sendTo(instanceId: string, payload: Payload): Promise<boolean>;
}

/** Typed messages between instances, over the store's topics. */
export class Bus {
  readonly instanceId: string = randomId();
  private readonly handlers = new Map<string, (payload: never, sender: string) => void>();

  constructor(
    private readonly store: McpServerStore,
    readonly isShared: boolean,
    private readonly onError: (error: unknown) => void,
  ) {}

  async start(): Promise<void> {
    if (!this.isShared) return;
    await Promise.all(
      [EVERYONE, this.instanceId].map((topic) =>
        this.store.subscribe(topic, (message) => this.receive(message)),
      ),
    );
  }

  /** Whether messages reach this instance. */
  async isListening(): Promise<boolean> {
    return !this.isShared || (await this.store.publish(this.instanceId, '{}')) > 0;
  }

  define<Payload>(type: string, handle: (payload: Payload, sender: string) => void): BusEvent<Payload> {
    this.handlers.set(type, handle);
    const publish = async (topic: string, payload: Payload): Promise<boolean> =>
      this.isShared &&
      (await this.store.publish(topic, JSON.stringify({ v: FORMAT, type, from: this.instanceId, payload }))) >
        0;
    return {
      broadcast: async (payload) => {
        handle(payload, this.instanceId);
        await publish(EVERYONE, payload);
      },
      sendTo: async (instanceId, payload) => {
        if (instanceId === this.instanceId) {
          handle(payload, instanceId);
          return true;
        }
        for (const delay of this.isShared ? RESEND_DELAYS : []) {
          if (await publish(instanceId, payload)) return true;
          await sleep(delay);
        }
        return publish(instanceId, payload);
      },
    };
  }

  private receive(message: string): void {
    try {
      const { v, type, from, payload } = JSON.parse(message) as {
        v: number;
        type: string;
        from: string;
        payload: never;
      };
      if (v === FORMAT && from !== this.instanceId) this.handlers.get(type)?.(payload, from);
    } catch (error) {
      this.onError(error);
    }
  }
}
