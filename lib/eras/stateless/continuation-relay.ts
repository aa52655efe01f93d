import { Call } from '../../context/call.js';
import type { ClientDescription } from '../../context/client.js';
import { type CallExecutor, conclude } from '../../core/call-executor.js';
import { ClientRequest } from '../../core/client-request.js';
import { rejectionOf, toWireError } from '../../core/reply.js';
import { type Continuations, type ContinuationTicket, Suspension } from '../../interactions/continuations.js';
import { CallCancelledException } from '../../protocol/exceptions.js';
import type { WireError } from '../../protocol/messages.js';
import {
  internalError,
  invalidParams,
  ProtocolError,
  type Rejection,
} from '../../protocol/protocol-errors.js';
import { type ProtocolVersion, revisionOf } from '../../protocol/revisions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import type { Bus, BusEvent } from '../../store/bus.js';
import { despiteOutage, waitOutOutage } from '../../store/retries.js';
import { randomId } from '../../utils/digest.js';
import type { JsonObject } from '../../utils/json.js';
import { recover } from '../../utils/maybe-promise.js';

const CHECK_PERIOD = 1000;
const LONGEST_SILENCE = 10_000;

type Outcome = McpResult | Suspension;

interface ForwardedRound {
  readonly id: string;
  readonly ticket: ContinuationTicket;
  readonly responses: JsonObject;
  readonly client: Omit<ClientDescription, 'revision'>;
  readonly version: ProtocolVersion;
  readonly source: string;
}

/** From the owner. With nothing but the id, it says that the round goes on. */
interface Report {
  readonly id: string;
  readonly message?: string;
  readonly result?: McpResult;
  readonly suspension?: Suspension;
  readonly error?: WireError & { rejection?: Rejection };
}

const ownerLost = (): ProtocolError =>
  internalError('The instance that held this call has stopped or cannot be reached. Start the call again.');

/** Takes a round of a continuation to the instance where the method is suspended. */
export class ContinuationRelay {
  private readonly awaited = new Map<string, (report: Report) => void>();
  private readonly served = new Map<string, Call>();
  private readonly forwarded: BusEvent<ForwardedRound>;
  private readonly checked: BusEvent<{ id: string; isCancelled?: boolean }>;
  private readonly reported: BusEvent<Report>;

  constructor(
    private readonly bus: Bus,
    private readonly continuations: Continuations,
    private readonly executor: CallExecutor,
  ) {
    this.forwarded = bus.define(
      // Instances that encode results in another way must not take these rounds.
      'round-forwarded-v2',
      (round: ForwardedRound, sender) => void this.serve(round, sender),
    );
    this.reported = bus.define('round-reported', (report: Report) => this.awaited.get(report.id)?.(report));
    this.checked = bus.define('round-checked', ({ id, isCancelled }, sender) => {
      if (isCancelled)
        this.served.get(id)?.abort(new CallCancelledException('The client cancelled the call'));
      else if (this.served.has(id)) void this.report(sender, { id });
    });
  }

  async resume(ticket: ContinuationTicket, round: Call, responses: JsonObject): Promise<Outcome> {
    const isHere = ticket.owner === this.bus.instanceId;
    if (!isHere && this.bus.isShared) await this.reach(ticket.owner, round);
    (round.client as ClientRequest).hasRun = true;
    if (isHere) return this.continuations.resume(ticket, round, responses);
    if (this.bus.isShared) return this.forward(ticket, round, responses);
    throw invalidParams(
      "This call is suspended on another instance, or that instance has restarted. A tool that runs once needs sticky routing or a shared store; any other needs mrtrMode: 'replay'.",
    );
  }

  /**
   * Changes nothing, so a long outage here is a 503 that leaves the round to be sent again. Few clients do that, and
   * their calls would stay suspended and fill `maxContinuations`, so a short outage is waited out.
   */
  private async reach(owner: string, round: Call): Promise<void> {
    const isListening = await waitOutOutage(() => this.checked.sendTo(owner, { id: '' }));
    if (round.abortReason) throw round.abortReason;
    if (!isListening) throw ownerLost();
  }

  private async forward(ticket: ContinuationTicket, round: Call, responses: JsonObject): Promise<Outcome> {
    const id = randomId();
    const { exchange, revision, info, capabilities, sessionId, logLevel } = round.client;
    let watch: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        let heardAt = Date.now();
        const requireOwner = (isListening: boolean): unknown => isListening || reject(ownerLost());
        this.awaited.set(id, ({ message, result, suspension, error }) => {
          heardAt = Date.now();
          if (message) exchange.channel.send(message);
          if (result) resolve(result);
          if (suspension) resolve(new Suspension(suspension.requests, suspension.ticket));
          if (error) reject(new ProtocolError(error.code, error.message, error.rejection, error.data));
        });
        const client = { info, capabilities, sessionId, logLevel };
        this.forwarded
          .sendTo(ticket.owner, {
            id,
            ticket,
            responses,
            client,
            version: revision.version,
            source: exchange.source,
          })
          .then(requireOwner, () => {});
        // An outage of the store is not yet the end of the round: only silence is.
        watch = setInterval(() => {
          if (Date.now() - heardAt > LONGEST_SILENCE) reject(ownerLost());
          else this.checked.sendTo(ticket.owner, { id }).then(requireOwner, () => {});
        }, CHECK_PERIOD).unref();
        round.onAbort((reason) => {
          this.checked.sendTo(ticket.owner, { id, isCancelled: true }).catch(() => {});
          reject(reason);
        });
      });
    } finally {
      clearInterval(watch);
      this.awaited.delete(id);
    }
  }

  private async serve(forwarded: ForwardedRound, sender: string): Promise<void> {
    const { id } = forwarded;
    try {
      const outcome = await this.runRound(forwarded, (message) => void this.report(sender, { id, message }));
      await this.report(
        sender,
        outcome instanceof Suspension ? { id, suspension: outcome } : { id, result: outcome },
      );
    } catch (error) {
      if (error instanceof CallCancelledException) return;

      await this.report(sender, {
        id,
        error: { ...toWireError(error, 'a forwarded round'), rejection: rejectionOf(error) },
      });
    } finally {
      this.served.delete(id);
    }
  }

  private async runRound(
    { id, ticket, responses, client, version, source }: ForwardedRound,
    send: (message: string) => void,
  ): Promise<Outcome> {
    const { kind, name, args, client: earlier } = this.continuations.callOf(ticket);
    // The request and its token stay those of the last round here, so that no credential crosses the store.
    const { request, auth } = earlier.exchange;
    const channel = { canStream: true, isClosed: false, send, onClose() {} };
    const message = JSON.parse(source) as { method: string; params: JsonObject };
    const description = { ...client, revision: revisionOf(version) };
    const { server, asking } = earlier as ClientRequest;
    const later = new ClientRequest(
      { ...message, type: 'request', id },
      { source, channel, request, auth },
      description,
      server,
      asking,
    );
    const round = new Call(later, kind, name, args);
    this.served.set(id, round);
    return recover<Outcome>(
      () =>
        this.executor.supervise(
          round,
          () => this.continuations.resume(ticket, round, responses),
          undefined,
          true,
        ),
      (error) => conclude(error, round, message.params.uri as string | undefined),
    );
  }

  /** A report that is lost ends the round by silence. */
  private async report(to: string, report: Report): Promise<void> {
    const send = (): Promise<boolean> => this.reported.sendTo(to, report);
    const isLast = report.result ?? report.suspension ?? report.error;
    await (isLast ? despiteOutage(send) : send()).catch(() => {});
  }
}
