import type { Call } from '../context/call.js';
import type { Conversation } from '../context/conversation.contract.js';
import { storedQuestion } from '../context/questions/batch.js';
import { urlRequest } from '../context/questions/url.question.js';
import { readAnswer } from '../protocol/answers.js';
import { requireFeatures } from '../protocol/client-features.js';
import {
  InputRequiredException,
  isInputRequired,
  type ManualStep,
  ToolCallException,
  type UrlElicitationRequiredException,
} from '../protocol/exceptions.js';
import { internalError } from '../protocol/protocol-errors.js';
import type { InputRequest, McpResult } from '../protocol/wire-types.js';
import { digest, randomId } from '../utils/digest.js';
import { getOwn, type JsonObject, quote, setOwn } from '../utils/json.js';
import { after, type MaybePromise, recover } from '../utils/maybe-promise.js';

/** What a call remembers from one run of its method to the next. It is plain JSON. */
export interface Memory {
  callId?: string;
  round: number;
  /** Its tool has not said that it may run twice, so it cannot be replayed. */
  runsOnce?: true;
  /** By slot, so that an answer is found only by the very question that it answered. */
  answers: Record<string, JsonObject>;
  once: Record<string, { value?: unknown }>;
  manual?: ManualStep;
  /** The slots that the manual step has filled. */
  manualSlots?: string[];
}

/** One run of the method, with its result encoded. */
export type Run = () => MaybePromise<McpResult>;

export const emptyMemory = (): Memory => ({ round: 0, answers: {}, once: {} });

const slotOf = (key: string, request: InputRequest): string =>
  digest(JSON.stringify([key, request])).slice(0, 22);

const NO_ANSWERS: Conversation['manualAnswers'] = new Map();
const KEY_PREFIXES = {
  'elicitation/create': 'elicitation',
  'sampling/createMessage': 'sampling',
  'roots/list': 'roots',
};

/** What the strategies share: keys, remembered answers, `once` and the manual style. They differ in `obtain`. */
export abstract class BaseConversation implements Conversation {
  abstract readonly isLive: boolean;
  readonly canAsk: boolean = true;
  readonly isReplayed: boolean = false;
  isPaused = false;
  manualAnswers = NO_ANSWERS;
  /** The `once` steps of this run. */
  protected steps: Map<string, Promise<unknown>> | undefined = undefined;
  /** Whether the method chose it, for each key of this run. */
  protected keysInUse: Map<string, boolean> | undefined = undefined;
  private isAnsweringStep = false;

  constructor(
    readonly call: Call,
    private readonly maxRounds: number,
    readonly memory: Memory = emptyMemory(),
  ) {
    call.conversation = this;
  }

  /** Gets an answer that is not remembered. */
  protected abstract obtain(key: string, request: InputRequest, slot: string): Promise<unknown>;

  get callId(): string {
    return (this.memory.callId ??= randomId());
  }

  get manualState(): string | undefined {
    return this.memory.manual?.state;
  }

  keyFor(chosen: string | undefined, identity: InputRequest): string {
    // By content, not by position: concurrent branches may ask in another order next time.
    const base = chosen ?? `${KEY_PREFIXES[identity.method]}-${slotOf('', identity).slice(0, 8)}`;
    const inUse = (this.keysInUse ??= new Map());
    let key = base;
    for (let count = 2; inUse.has(key); count++) key = `${base}-${count}`;
    inUse.set(key, chosen !== undefined);
    return key;
  }

  async ask(key: string, request: InputRequest): Promise<JsonObject> {
    if (this.call.abortReason) throw this.call.abortReason;
    const slot = slotOf(key, request);
    const answer =
      getOwn(this.memory.answers, slot) ?? readAnswer(request.method, await this.obtain(key, request, slot));
    this.memory.answers[slot] = answer;
    if (this.isAnsweringStep && !this.memory.manualSlots?.includes(slot)) this.memory.manualSlots?.push(slot);
    // A copy, since the method may change it and the next round must find it as it was.
    return JSON.parse(JSON.stringify(answer)) as JsonObject;
  }

  awaitVisit(key: string, request: InputRequest): Promise<JsonObject> {
    delete this.memory.answers[slotOf(key, request)];
    return this.ask(key, request);
  }

  async once(key: string, step: () => MaybePromise<unknown>): Promise<unknown> {
    const steps = (this.steps ??= new Map());
    if (steps.has(key))
      throw internalError(
        `${this.call.name} used the once() key ${quote(key)} twice; give each step a key of its own`,
      );
    const kept = getOwn(this.memory.once, key);
    const running = kept ? Promise.resolve(JSON.stringify(kept.value)) : this.runStep(key, step);
    steps.set(key, running);
    try {
      const json = await running;
      return json === undefined ? undefined : JSON.parse(json);
    } catch (error) {
      // A step that has failed may be tried again.
      steps.delete(key);
      throw error;
    }
  }

  protected async runStep(key: string, step: () => MaybePromise<unknown>): Promise<string | undefined> {
    const json = JSON.stringify(await step()) as string | undefined;
    setOwn(this.memory.once, key, json === undefined ? {} : { value: JSON.parse(json) });
    return json;
  }

  /** Runs the method, and again after each manual step that it throws. */
  protected drive(run: Run): MaybePromise<McpResult> {
    const { manual } = this.memory;
    return after(manual && this.answerStep(manual), () =>
      recover(run, (error) => {
        if (this.isPaused || !isInputRequired(error)) throw error;
        return this.beginStep(error).then(() => this.drive(run));
      }),
    );
  }

  private async beginStep(pause: InputRequiredException | UrlElicitationRequiredException): Promise<void> {
    const step = pause instanceof InputRequiredException ? pause.step : this.requireVisits(pause);
    if (!step) throw pause;
    await Promise.allSettled(this.steps?.values() ?? []);
    this.steps = undefined;
    // The same question in a new step wants a new answer.
    for (const slot of this.memory.manualSlots ?? []) delete this.memory.answers[slot];
    this.memory.manual = step;
    this.memory.manualSlots = [];
    if (Object.keys(step.requests).length === 0) await this.passTurn();
  }

  private async answerStep({ requests, needsConsent }: ManualStep): Promise<void> {
    this.keysInUse = undefined;
    this.isAnsweringStep = true;
    const answers = Object.entries(requests).map(async ([key, request]) => {
      const question = storedQuestion(this.call, request);
      requireFeatures(this.call.client, question.features);
      const answer = await question.resolve(key);
      if (needsConsent && !(answer as JsonObject).accepted)
        throw new ToolCallException('The user declined to open the page');
      return [key, { method: request.method, answer }] as const;
    });
    const settled = new Map(await Promise.all(answers));
    this.isAnsweringStep = false;
    if (!needsConsent) this.manualAnswers = settled;
  }

  /** A manual step that asks nothing. */
  protected async passTurn(): Promise<void> {
    this.countRound();
  }

  protected requireVisits({ elicitations }: UrlElicitationRequiredException): ManualStep {
    const requests = elicitations.map(({ message, url, elicitationId }) => [
      elicitationId,
      urlRequest(this.call, message, url, elicitationId),
    ]);
    return { requests: Object.fromEntries(requests), state: this.manualState, needsConsent: true };
  }

  protected countRound(): void {
    if (++this.memory.round <= this.maxRounds) return;
    throw internalError(
      `${this.call.name} did not stop asking: it is past the limit of ${this.maxRounds} rounds (maxRounds). ` +
        'A question whose text changes on every run is asked again on every run.',
    );
  }
}
