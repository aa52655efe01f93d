import type { AnswerRouter } from '../../interactions/live.conversation.js';
import { McpErrorCode, McpUnavailableException } from '../../protocol/exceptions.js';
import type { IncomingResponse } from '../../protocol/messages.js';
import type { Bus, BusEvent } from '../../store/bus.js';
import type { McpServerStore } from '../../store/store.contract.js';
import { digest } from '../../utils/digest.js';
import { logFailure } from '../../utils/logging.js';
import type { SessionStreams } from './session-streams.js';

/** How long after a call the user may finish on a page and the client still be told. */
const LATE_COMPLETION_WINDOW = 60 * 60_000;
const QUESTION_ID = /^"([\da-f-]{36}):\d+"$/;

interface Answer {
  readonly sessionId: string;
  readonly response: IncomingResponse;
}

interface OpenQuestion {
  readonly sessionId: string;
  /** Cleared on release, since the map's old tables would keep the whole call until a full collection. */
  deliver?(response: IncomingResponse): void;
}

interface Completion {
  readonly elicitationId: string;
  readonly sessionId?: string;
}

const claimKey = (elicitationId: string): string => `elicitation:${digest(elicitationId)}`;

/** Takes answers and completions, on whichever instance they land, to the call that waits for them. */
export class SessionAnswerRouter implements AnswerRouter {
  private readonly questions = new Map<string, OpenQuestion>();
  private readonly visits = new Map<string, Set<() => void>>();
  private readonly answered: BusEvent<Answer>;
  private readonly completed: BusEvent<Completion>;
  private questionCount = 0;

  constructor(
    private readonly bus: Bus,
    private readonly store: McpServerStore,
    streams: SessionStreams,
  ) {
    this.answered = bus.define('question-answered', ({ sessionId, response }: Answer) => {
      const question = this.questions.get(response.id!);
      if (question?.sessionId === sessionId) question.deliver?.(response);
    });
    this.completed = bus.define('elicitation-completed', ({ elicitationId, sessionId }: Completion) => {
      if (sessionId !== undefined)
        streams.notify(sessionId, 'notifications/elicitation/complete', { elicitationId });
      else for (const deliver of this.visits.get(elicitationId) ?? []) deliver();
    });
  }

  expectAnswer(
    sessionId: string,
    deliver: (response: IncomingResponse) => void,
  ): { id: string; release(): void } {
    // The id names this instance, so that another can pass the answer on.
    const id = `${this.bus.instanceId}:${++this.questionCount}`;
    const key = `"${id}"`;
    const question: OpenQuestion = { sessionId, deliver };
    this.questions.set(key, question);
    const release = (): void => {
      this.questions.delete(key);
      question.deliver = undefined;
    };
    return { id, release };
  }

  async answer(sessionId: string, response: IncomingResponse): Promise<void> {
    const asker = QUESTION_ID.exec(response.id ?? '')?.[1];
    if (asker && !(await this.answered.sendTo(asker, { sessionId, response })) && this.bus.isShared)
      throw new McpUnavailableException('The instance that asked cannot be reached');
  }

  /** No answer can reach a session that is gone. */
  abandon(sessionId: string): void {
    const error = { code: McpErrorCode.InvalidRequest, message: 'The session has ended' };
    for (const [id, question] of this.questions)
      if (question.sessionId === sessionId) question.deliver?.({ type: 'response', id, error });
  }

  expectCompletion(elicitationId: string, deliver: () => void): () => void {
    const waiting = this.visits.getOrInsertComputed(elicitationId, () => new Set()).add(deliver);
    return () => {
      if (waiting.delete(deliver) && waiting.size === 0) this.visits.delete(elicitationId);
    };
  }

  async forwardCompletion(elicitationId: string, sessionId: string): Promise<void> {
    try {
      await this.store.release(claimKey(elicitationId));
      await this.store.claim(claimKey(elicitationId), sessionId, LATE_COMPLETION_WINDOW);
    } catch (error) {
      logFailure('The client will not be told when an elicitation completes', error);
    }
  }

  async complete(elicitationId: string): Promise<void> {
    await this.completed.broadcast({ elicitationId });
    const sessionId = await this.store.release(claimKey(elicitationId));
    if (sessionId !== undefined) await this.completed.broadcast({ elicitationId, sessionId });
  }
}
