import type { Call } from '../../context/call.js';
import { emptyMemory, type Memory } from '../../interactions/base.conversation.js';
import type { Continuations, ContinuationTicket, Suspension } from '../../interactions/continuations.js';
import { type Asked, Pause, remember } from '../../interactions/pause.js';
import { ReplayConversation } from '../../interactions/replay.conversation.js';
import { StateSeal } from '../../interactions/state-seal.js';
import type { MrtrMode } from '../../options/module-options.js';
import type { Settings } from '../../options/settings.js';
import { invalidParams } from '../../protocol/protocol-errors.js';
import type { MethodResult } from '../../protocol/wire-types.js';
import type { McpServerStore } from '../../store/store.contract.js';
import { randomId } from '../../utils/digest.js';
import { isJsonObject, type JsonObject, membersOf } from '../../utils/json.js';
import { after, type MaybePromise } from '../../utils/maybe-promise.js';

/** A method that guards have let through. */
export interface Work {
  validate(): MaybePromise<void>;

  run(): MaybePromise<MethodResult>;
}

/** One request of a call that may take several. */
export interface Round {
  readonly params: JsonObject;
  readonly mode: MrtrMode;
  readonly isRepeatable: boolean;
  /** All that must be the same in every round: server, method, name, arguments and principal. */
  binding(): string;
  /** Set if the call is to become a task. */
  readonly task?: { readonly isManual: boolean; create(memory: Memory): Promise<MethodResult> };
}

/** What a request state holds, in format 1. */
type State = { readonly id: string; readonly expiresAt: number } & StateBody;
type StateBody = { readonly memory: Memory; readonly asked: Asked } | { readonly ticket: ContinuationTicket };

type Paused = { readonly pause: Pause } & StateBody;
type Outcome = MethodResult | Paused;

/** Carries a call of a stateless client from round to round. */
export class RoundTrips {
  private readonly seal: StateSeal;

  constructor(
    private readonly settings: Settings,
    private readonly store: McpServerStore,
    private readonly continuations: Continuations,
    private readonly resume: (
      ticket: ContinuationTicket,
      round: Call,
      responses: JsonObject,
    ) => Promise<MethodResult | Suspension>,
  ) {
    this.seal = new StateSeal(settings.requestStateSecret);
  }

  execute(call: Call, round: Round, work: Work): MaybePromise<MethodResult> {
    const { requestState } = round.params;
    const responses = round.params.inputResponses ?? undefined;
    if (responses !== undefined && !isJsonObject(responses))
      throw invalidParams('inputResponses must be an object');
    const binding = requestState == null ? undefined : round.binding();
    const state = binding === undefined ? undefined : this.open(requestState, binding);

    const outcome = state
      ? this.proceed(call, round, work, state, responses ?? {})
      : after(work.validate(), () => this.begin(call, round, work, responses));
    return after(outcome, (found) =>
      'pause' in found ? this.inputRequired(found, binding ?? round.binding()) : found,
    );
  }

  private begin(
    call: Call,
    round: Round,
    work: Work,
    volunteered: JsonObject | undefined,
  ): MaybePromise<Outcome> {
    return round.mode === 'continuation'
      ? this.continuations.start(call, work.run)
      : this.replay(call, round, work, emptyMemory(), volunteered);
  }

  private async proceed(
    call: Call,
    round: Round,
    work: Work,
    state: State,
    responses: JsonObject,
  ): Promise<Outcome> {
    const { endpoint } = call.client.exchange;
    if ('ticket' in state) {
      endpoint?.markCounted();
      return this.resume(state.ticket, call, responses);
    }
    remember(state.memory, state.asked, responses);
    await work.validate();
    // A state that may be used again is still counted again, or one call would pay for any number.
    const isClaimed = !round.isRepeatable || endpoint?.isThrottled;
    if (isClaimed && !(await this.store.claim(`state:${state.id}`, '', state.expiresAt - Date.now())))
      throw invalidParams('requestState has been used already');
    endpoint?.markCounted();
    return this.replay(call, round, work, state.memory);
  }

  private replay(
    call: Call,
    { task }: Round,
    work: Work,
    memory: Memory,
    volunteered?: JsonObject,
  ): MaybePromise<Outcome> {
    if (task && !task.isManual) return task.create(memory);
    const conversation = new ReplayConversation(call, this.settings.maxRounds, memory, volunteered);
    conversation.canBecomeTask = task !== undefined;
    return after(conversation.execute(work.run), (outcome): MaybePromise<Outcome> => {
      if (!(outcome instanceof Pause)) return outcome;
      const { asked } = outcome;
      return task && conversation.wantsTask && Object.keys(asked).length === 0
        ? task.create(memory)
        : { pause: outcome, memory, asked };
    });
  }

  private open(sealed: unknown, binding: string): State {
    const state = this.seal.open(sealed, binding) as State;
    if (state.expiresAt <= Date.now()) throw invalidParams('requestState has expired. Start the call again.');
    return state;
  }

  private inputRequired({ pause: { requests }, ...body }: Paused, binding: string): MethodResult {
    const state: State = { id: randomId(), expiresAt: Date.now() + this.settings.requestStateTtl, ...body };
    const inputRequests = Object.keys(requests).length > 0 ? requests : undefined;
    return {
      type: 'input_required',
      members: membersOf({ inputRequests, requestState: this.seal.seal(state, binding) }),
    };
  }
}
