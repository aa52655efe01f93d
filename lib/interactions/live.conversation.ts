import type { Call } from '../context/call.js';
import { urlRequest } from '../context/questions/url.question.js';
import { requireFeatures } from '../protocol/client-features.js';
import { notificationMessage } from '../protocol/encoding.js';
import {
  type ManualStep,
  McpErrorCode,
  ToolCallException,
  type UrlElicitationRequiredException,
} from '../protocol/exceptions.js';
import type { IncomingResponse } from '../protocol/messages.js';
import { ProtocolError } from '../protocol/protocol-errors.js';
import type { InputRequest, McpResult } from '../protocol/wire-types.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { after, type MaybePromise, settle } from '../utils/maybe-promise.js';
import { BaseConversation, type Run } from './base.conversation.js';

/** How answers find their way back to a waiting call. The function that each returns ends the wait. */
export interface AnswerRouter {
  expectAnswer(
    sessionId: string,
    deliver: (response: IncomingResponse) => void,
  ): { id: string; release(): void };
  expectCompletion(elicitationId: string, deliver: () => void): () => void;
  /** Sends a completion that comes after the call to the session's own stream. */
  forwardCompletion(elicitationId: string, sessionId: string): Promise<void>;
}

interface Visit {
  completions: number;
  seen: number;
  wake?: () => void;
  readonly release: () => void;
}

/** Asks a session client over the call's own stream, and waits. */
export class LiveConversation extends BaseConversation {
  readonly isLive: boolean;
  override readonly canAsk: boolean;
  private waits: Set<(reason: Error) => void> | undefined = undefined;
  private visits: Map<string, Visit> | undefined = undefined;

  constructor(
    call: Call,
    private readonly limits: { readonly maxRounds: number; readonly answerTimeout: number },
    private readonly answerRouter: AnswerRouter,
  ) {
    super(call, limits.maxRounds);
    this.isLive = this.canAsk = call.client.sessionId !== undefined && call.client.exchange.channel.canStream;
  }

  execute(run: Run): MaybePromise<McpResult> {
    return settle(
      () => this.drive(run),
      (result) => after(this.end(), () => result),
      (error) =>
        after(this.end(), () => {
          throw error;
        }),
    );
  }

  protected obtain(_key: string, { method, params }: InputRequest): Promise<unknown> {
    const { sessionId, exchange } = this.call.client;
    if (sessionId === undefined)
      throw new ToolCallException('The client cannot be asked, because it has no session');
    if (!this.canAsk)
      throw new ToolCallException('The client cannot be asked, because it does not accept text/event-stream');
    if (!this.waits?.size) this.countRound();
    if (typeof params.elicitationId === 'string') this.watchVisit(params.elicitationId);
    return this.wait('answer', (resolve, reject) => {
      let isAnswered = false;
      const { id, release } = this.answerRouter.expectAnswer(sessionId, ({ result, error }) => {
        isAnswered = true;
        if (error == null) resolve(result);
        else
          reject(
            new ToolCallException(
              `The client refused ${method}: ${isJsonObject(error) ? String(error.message).slice(0, 500) : 'no reason given'}`,
            ),
          );
      });
      exchange.channel.send(JSON.stringify({ jsonrpc: '2.0', id, method, params }));
      return () => {
        release();
        // So that the client closes a dialog that nobody waits for.
        if (!isAnswered)
          exchange.channel.send(notificationMessage('notifications/cancelled', { requestId: id }));
      };
    });
  }

  override async awaitVisit(_key: string, { params }: InputRequest): Promise<JsonObject> {
    const visit = this.watchVisit(params.elicitationId as string);
    if (visit.completions === visit.seen) {
      await this.wait('finish on the page', (resolve) => {
        visit.wake = () => resolve(undefined);
        return () => (visit.wake = undefined);
      });
    }
    visit.seen = visit.completions;
    return { action: 'accept' };
  }

  protected override requireVisits({ elicitations, message }: UrlElicitationRequiredException): ManualStep {
    requireFeatures(this.call.client, ['elicitation.url']);
    const pages = elicitations.map(
      (page) => urlRequest(this.call, page.message, page.url, page.elicitationId).params,
    );
    for (const { elicitationId } of elicitations) this.watchVisit(elicitationId);
    throw new ProtocolError(McpErrorCode.UrlElicitationRequired, message, undefined, { elicitations: pages });
  }

  /** `begin` starts the wait and returns what cleans up after it. */
  private wait(
    goal: string,
    begin: (resolve: (value: unknown) => void, reject: (reason: Error) => void) => () => void,
  ): Promise<unknown> {
    const waits = this.waits ?? this.watchForEnd();
    const { answerTimeout } = this.limits;
    return new Promise((resolve, reject) => {
      if (this.call.abortReason) return reject(this.call.abortReason);
      if (this.call.client.exchange.channel.isClosed) return reject(disconnected());
      const settling =
        <T>(settle: (outcome: T) => void) =>
        (outcome: T): void => {
          if (!waits.delete(fail)) return;
          clearTimeout(timer);
          cleanUp();
          settle(outcome);
        };
      const fail = settling<Error>(reject);
      const timer = setTimeout(
        () => fail(new ToolCallException(`The client did not ${goal} within ${answerTimeout} ms`)),
        answerTimeout,
      ).unref();
      waits.add(fail);
      const cleanUp = begin(settling(resolve), fail);
    });
  }

  private watchForEnd(): Set<(reason: Error) => void> {
    this.waits = new Set();
    this.call.onAbort((reason) => this.endWaits(reason));
    // A lost stream does not cancel a session's call, but no result could follow an answer.
    this.call.client.exchange.channel.onClose(() => this.endWaits(disconnected()));
    return this.waits;
  }

  private end(): Promise<void> | undefined {
    if (this.waits?.size) this.endWaits(new ToolCallException('The call is over'));
    return this.visits && this.handOverVisits(this.visits);
  }

  private endWaits(reason: Error): void {
    for (const fail of this.waits ?? []) fail(reason);
  }

  private watchVisit(elicitationId: string): Visit {
    const visits = (this.visits ??= new Map<string, Visit>());
    const visit: Visit = visits.get(elicitationId) ?? {
      completions: 0,
      seen: 0,
      release: this.answerRouter.expectCompletion(elicitationId, () => {
        if (visit.completions++ === 0)
          this.call.notify('notifications/elicitation/complete', { elicitationId });
        visit.wake?.();
      }),
    };
    visits.set(elicitationId, visit);
    return visit;
  }

  private async handOverVisits(visits: Map<string, Visit>): Promise<void> {
    const { sessionId } = this.call.client;
    for (const [elicitationId, { completions, release }] of visits) {
      release();
      if (completions === 0 && sessionId !== undefined)
        await this.answerRouter.forwardCompletion(elicitationId, sessionId);
    }
  }
}

const disconnected = (): Error => new ToolCallException('The client disconnected before it answered');
