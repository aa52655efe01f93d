import { ANONYMOUS } from '../../core/access.js';
import { type AskingStrategy, type Execution, pristineArguments } from '../../core/client-request.js';
import type { Definition } from '../../core/definition.js';
import type { McpHandOver } from '../../core/extension-api.js';
import { toStoredCall } from '../../core/stored-calls.js';
import { emptyMemory, type Memory, type Run } from '../../interactions/base.conversation.js';
import { type Continuations, type ContinuationTicket, Suspension } from '../../interactions/continuations.js';
import { type Asked, Pause, remember } from '../../interactions/pause.js';
import { ReplayConversation } from '../../interactions/replay.conversation.js';
import type { StateSeal } from '../../interactions/state-seal.js';
import type { Settings } from '../../options/settings.js';
import { invalidParams } from '../../protocol/protocol-errors.js';
import type { InputRequest, McpResult } from '../../protocol/wire-types.js';
import { randomId } from '../../utils/digest.js';
import { canonicalJson, isJsonObject, type JsonObject } from '../../utils/json.js';
import { after, type MaybePromise } from '../../utils/maybe-promise.js';
import type { ContinuationRelay } from './continuation-relay.js';
import { headerParamsOf } from './header-params.js';
import { checkParamHeaders } from './mirrored-headers.js';
import type { SingleUseStates, StateHeader } from './single-use-states.js';

type State = StateHeader & StateBody;

type StateBody = { readonly memory: Memory; readonly asked: Asked } | { readonly ticket: ContinuationTicket };

/** Carries a call of a stateless client from round to round, by replay or as a continuation. */
export class StatelessAsking implements AskingStrategy {
  constructor(
    private readonly settings: Settings,
    private readonly states: SingleUseStates,
    private readonly continuations: Continuations,
    private readonly relay: ContinuationRelay,
    private readonly seal: StateSeal,
  ) {}

  execute(execution: Execution, handOver?: McpHandOver): MaybePromise<McpResult> {
    const { request, target } = execution;
    const { definition } = target;
    const { params, exchange } = request;
    if (definition.kind === 'tool' && exchange.headers)
      checkParamHeaders(
        exchange.headers,
        headerParamsOf(definition.invoker.input.jsonSchema),
        target.input.value,
      );
    const responses = params.inputResponses ?? undefined;
    if (responses !== undefined && !isJsonObject(responses))
      throw invalidParams('inputResponses must be an object');
    const taker = definition.kind === 'tool' ? handOver : undefined;
    if (params.requestState != null) return this.proceed(execution, responses ?? {}, taker);
    return after(execution.validate(), () =>
      taker
        ? this.replay(execution, execution.run, firstMemory(execution), taker, responses)
        : execution.runOrConverse((run) => this.begin(execution, run, responses)),
    );
  }

  private begin(
    execution: Execution,
    run: Run,
    volunteered: JsonObject | undefined,
  ): MaybePromise<McpResult> {
    const { mrtrMode } = (execution.target.definition as Definition).info;
    // Without sessions, no instance may be counted on to see the next round.
    if (mrtrMode === 'replay' || (!mrtrMode && !this.settings.sessions))
      return this.replay(execution, run, firstMemory(execution), undefined, volunteered);
    return this.continuations
      .start(execution.call, run)
      .then((outcome) => this.afterRound(execution, outcome));
  }

  private async proceed(
    execution: Execution,
    responses: JsonObject,
    handOver: McpHandOver | undefined,
  ): Promise<McpResult> {
    const { request, target, call } = execution;
    const { endpoint } = request.exchange;
    const binding = this.bindingOf(execution);
    const wasAnonymous = request.server.mayHaveBeenAnonymous(request.server.principalOf(request.exchange));
    const bindings = wasAnonymous ? [binding, this.bindingOf(execution, ANONYMOUS)] : [binding];
    const state = this.seal.openState(request.params.requestState, bindings) as State;
    if (state.expiresAt <= Date.now()) throw invalidParams('requestState has expired. Start the call again.');
    if ('ticket' in state) {
      endpoint?.markCounted();
      return this.afterRound(execution, await this.relay.resume(state.ticket, call, responses), binding);
    }
    remember(state.memory, state.asked, responses);
    await execution.validate();
    // A state that may be used again is still counted again, or one call would pay for any number.
    if (!target.definition.isRepeatable || endpoint?.needsCounting) await this.states.consume(state);
    endpoint?.markCounted();
    return this.replay(execution, execution.run, state.memory, handOver, undefined, binding);
  }

  private replay(
    execution: Execution,
    run: Run,
    memory: Memory,
    handOver: McpHandOver | undefined,
    volunteered: JsonObject | undefined,
    binding?: string,
  ): MaybePromise<McpResult> {
    if (handOver?.when === 'now') return handOver.to(...toStoredCall(execution, memory));
    const conversation = new ReplayConversation(
      execution.call,
      this.settings.maxRounds,
      memory,
      volunteered,
      !!handOver,
    );
    return after(conversation.execute(run), (outcome) => {
      if (!(outcome instanceof Pause)) return outcome;
      if (outcome.isHandOver) return handOver!.to(...toStoredCall(execution, memory));
      return this.inputRequired(execution, outcome.requests, { memory, asked: outcome.asked }, binding);
    });
  }

  private afterRound(
    execution: Execution,
    outcome: McpResult | Suspension,
    binding?: string,
  ): MaybePromise<McpResult> {
    if (!(outcome instanceof Suspension)) return outcome;
    return this.inputRequired(execution, outcome.requests, { ticket: outcome.ticket }, binding);
  }

  private inputRequired(
    execution: Execution,
    requests: Record<string, InputRequest>,
    body: StateBody,
    binding = this.bindingOf(execution),
  ): MaybePromise<McpResult> {
    // A continuation knows by itself which of its rounds is next.
    const isRecorded = this.states.isShared && 'memory' in body && !execution.target.definition.isRepeatable;
    const expiresAt = Date.now() + this.settings.requestStateTtl;
    const state: State = { v: isRecorded ? 2 : undefined, id: randomId(), expiresAt, ...body };
    const inputRequests = Object.keys(requests).length > 0 ? requests : undefined;
    const result = {
      resultType: 'input_required',
      inputRequests,
      requestState: this.seal.sealState(state, binding),
    };
    return isRecorded ? this.states.record(state).then(() => result) : result;
  }

  /** All that must be the same in every round. */
  private bindingOf(
    { request, call }: Execution,
    principal = request.server.principalOf(request.exchange),
  ): string {
    const { serverId, serverName } = this.settings;
    const { method, params } = request;
    const name = call.kind === 'resource' ? params.uri : params.name;
    const { pathParams } = request.exchange;
    return canonicalJson([
      serverId,
      serverName,
      method,
      name,
      pristineArguments(request),
      principal,
      ...(pathParams ? [pathParams] : []),
    ]);
  }
}

function firstMemory({ target }: Execution): Memory {
  const mayReplay = (target.definition as Definition).info.mrtrMode === 'replay';
  return mayReplay ? emptyMemory() : { ...emptyMemory(), runsOnce: true };
}
