import { logFailure } from '../utils/logging.js';

type Recipient = { completeElicitation(elicitationId: string): Promise<void> };

/** Reports that the user has finished on the page of a URL elicitation. Call it from that page's callback. */
export class ElicitationCompletion {
  readonly #servers: Iterable<Recipient>;

  /** @internal */
  constructor(servers: Iterable<Recipient>) {
    this.#servers = servers;
  }

  /** Wakes the call that waits for it and tells its client. An unknown id is ignored, and it never rejects. */
  async send(elicitationId: string): Promise<void> {
    for (const server of this.#servers) {
      await server
        .completeElicitation(String(elicitationId))
        .catch((error: unknown) =>
          logFailure('An elicitation could not be completed on other instances', error),
        );
    }
  }
}
