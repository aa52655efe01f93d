import type { Call } from '../context/call.js';
import type { MrtrMode } from '../options/module-options.js';
import type { Settings } from '../options/settings.js';
import { randomId } from '../protocol/digest.js';
import { invalidParams } from '../protocol/exceptions.js';
import { isJsonObject, type JsonObject, membersOf } from '../protocol/json.js';
import type { MethodResult } from '../protocol/wire-types.js';
import type { ServerStore } from '../store/store.contract.js';
import { emptyMemory, type Memory } from './base.conversation.js';
import type { Continuations, ContinuationTicket, Suspension } from './continuations.js';
import { type Asked, Pause, remember, ReplayConversation } from './replay.conversation.js';
import { StateSeal } from './state-seal.js';

/** A method that guards have let through. */
export interface Work {
  validate(): Promise<void> | undefined;
  /** The part of validation that otherwise waits for `run`. */
  rehearse(): Promise<void>;
  run(): Promise<MethodResult>;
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

/** Carries a call of a stateless client from round to round. */
export class RoundTrips {
  private readonly seal: StateSeal;

  constructor(
    private readonly settings: Settings,
    private readonly store: ServerStore,
    private readonly continuations: Continuations,
    private readonly resume: (
      ticket: ContinuationTicket,
      round: Call,
      responses: JsonObject,
    ) => Promise<MethodResult | Suspension>,
  ) {
    this.seal = new StateSeal(settings.requestStateSecret);
  }

  async conduct(call: Call, round: Round, work: Work): Promise<MethodResult> {
    const { requestState } = round.params;
    const responses = round.params.inputResponses ?? undefined;
    if (responses !== undefined && !isJsonObject(responses))
      throw invalidParams('inputResponses must be an object');
    const binding = requestState == null ? undefined : round.binding();
    const state = binding === undefined ? undefined : this.open(requestState, binding);
    const pauseWith = (pause: Pause, body: StateBody): MethodResult =>
      this.inputRequired(pause, body, binding ?? round.binding());
    const conclude = (outcome: MethodResult | Suspension): MethodResult =>
      'ticket' in outcome ? pauseWith(outcome.pause, { ticket: outcome.ticket }) : outcome;

    if (state && 'ticket' in state) return conclude(await this.resume(state.ticket, call, responses ?? {}));
    if (state) remember(state.memory, state.asked, responses ?? {});
    const validation = work.validate();
    if (validation) await validation;
    if (!state && round.mode === 'continuation')
      return conclude(await this.continuations.start(call, work.run));
    if (
      state &&
      !round.isRepeatable &&
      !(await this.store.claim(`state:${state.id}`, '', state.expiresAt - Date.now()))
    ) {
      throw invalidParams('requestState has been used already');
    }
    const { task } = round;
    if (task && !task.isManual) {
      await work.rehearse();
      return task.create(state?.memory ?? emptyMemory());
    }
    const conversation = new ReplayConversation(
      call,
      this.settings.maxRounds,
      state?.memory,
      state ? undefined : responses,
    );
    conversation.canBecomeTask = task !== undefined;
    const outcome = await conversation.conduct(work.run);
    if (!(outcome instanceof Pause)) return outcome;
    const { memory, wantsTask } = conversation;
    return task && wantsTask && Object.keys(outcome.asked).length === 0
      ? task.create(memory)
      : pauseWith(outcome, { memory, asked: outcome.asked });
  }

  private open(sealed: unknown, binding: string): State {
    const state = this.seal.open(sealed, binding) as State;
    if (state.expiresAt <= Date.now()) throw invalidParams('requestState has expired. Start the call again.');
    return state;
  }

  private inputRequired({ requests }: Pause, body: StateBody, binding: string): MethodResult {
    const state: State = { id: randomId(), expiresAt: Date.now() + this.settings.requestStateTtl, ...body };
    const inputRequests = Object.keys(requests).length > 0 ? requests : undefined;
    return {
      type: 'input_required',
      members: membersOf({ inputRequests, requestState: this.seal.seal(state, binding) }),
    };
  }
}
