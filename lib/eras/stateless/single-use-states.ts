import { invalidParams } from '../../protocol/protocol-errors.js';
import { despiteOutage } from '../../store/retries.js';
import type { McpServerStore } from '../../store/store.contract.js';
import { randomId } from '../../utils/digest.js';

const ISSUED = 'issued';

export interface StateHeader {
  readonly id: string;
  readonly expiresAt: number;
  /** Format 2 is format 1 with a record in the store. */
  readonly v?: 2;
}

const keyOf = ({ id }: StateHeader): string => `state:${id}`;

/** Lets a request state be used once. */
export class SingleUseStates {
  constructor(
    private readonly store: McpServerStore,
    readonly isShared: boolean,
  ) {}

  /** A store that has lost the record then refuses the state. Had it only kept used ones, it would take it again. */
  async record(state: StateHeader): Promise<void> {
    await despiteOutage(() => this.store.claim(keyOf(state), ISSUED, state.expiresAt - Date.now()));
  }

  async consume(state: StateHeader): Promise<void> {
    const { store } = this;
    const [key, user] = [keyOf(state), randomId()];
    // Changes nothing, so an outage here is a 503 that leaves the state good.
    if (this.isShared) await store.replace(key, user, user);
    const isOurs = await despiteOutage(async () =>
      state.v === 2
        ? store.replace(key, ISSUED, user)
        : (await store.claim(key, user, state.expiresAt - Date.now())) || store.replace(key, user, user),
    );
    if (isOurs) return;
    const isLost = state.v === 2 && (await store.claim(key, '', state.expiresAt - Date.now()));
    throw invalidParams(
      isLost
        ? 'The store has lost this requestState, which may have been used already'
        : 'requestState has been used already',
    );
  }
}
