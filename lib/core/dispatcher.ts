import { EndpointRefusal, type Exchange } from '../context/exchange.js';
import { withoutRawJson } from '../protocol/encoding.js';
import type { IncomingRequest } from '../protocol/messages.js';
import { failedMidway, invalidRequest, isOutage, shuttingDown } from '../protocol/protocol-errors.js';
import type { McpResult } from '../protocol/wire-types.js';
import { describeError, statusOf, toClientError } from '../results/error-results.js';
import { quote } from '../utils/json.js';
import { after, type MaybePromise, recover, settle } from '../utils/maybe-promise.js';
import type { ClientRequest } from './client-request.js';
import type { McpIncomingRequest } from './extension-api.js';
import { type Extensions, throughHooks } from './extensions.js';
import { checkResultSize, errorReply, type Reply } from './reply.js';

export type Method = (request: ClientRequest) => MaybePromise<McpResult>;

/** One way of speaking the protocol. */
export interface Codec {
  /** Never fails, so that hooks see a request that is then refused. */
  decode(message: IncomingRequest, exchange: Exchange): ClientRequest;
  /** Checks the request, and finds its method. */
  open(request: ClientRequest): MaybePromise<Method>;
  /** Throws the error as its clients know it, or gives the result that they get in its place. */
  translateError(request: ClientRequest, error: unknown): McpResult;
  encode(request: ClientRequest, result: McpResult): Reply;
}

/** Takes a request from its codec, through `onRequest`, to its method, and the result back to the codec. */
export class Dispatcher {
  isClosing = false;

  constructor(
    private readonly extensions: Extensions,
    private readonly maxResultBytes: number,
  ) {}

  /** Never fails. */
  dispatch(codec: Codec, message: IncomingRequest, exchange: Exchange): MaybePromise<Reply> {
    const request = codec.decode(message, exchange);
    const hasHooks = this.extensions.around.onRequest.length > 0;
    return settle(
      () =>
        after(hasHooks ? this.serveThroughHooks(codec, request) : this.serve(codec, request), (result) =>
          this.withinLimit(codec.encode(request, result)),
        ),
      (reply) => (request.release?.(), reply),
      (error) => {
        request.release?.();
        const isTooLate = request.hasRun && isOutage(error);
        return errorReply(request.id, isTooLate ? failedMidway() : error);
      },
    );
  }

  private withinLimit(reply: Reply): Reply {
    checkResultSize(reply.body ?? '', this.maxResultBytes);
    return reply;
  }

  private serve(codec: Codec, request: ClientRequest): MaybePromise<McpResult> {
    const { endpoint } = request.exchange;
    return endpoint
      ? endpoint.protect(() => this.callMethod(codec, request))
      : this.callMethod(codec, request);
  }

  private callMethod(codec: Codec, request: ClientRequest): MaybePromise<McpResult> {
    if (this.isClosing) throw shuttingDown();
    return recover(
      () => after(codec.open(request), (method) => method(request)),
      (error) => codec.translateError(request, error),
    );
  }

  private async serveThroughHooks(codec: Codec, request: ClientRequest): Promise<McpResult> {
    const { method, params, exchange, connection } = request;
    const id = request.id.startsWith('"') ? (JSON.parse(request.id) as string) : request.id;
    const incoming: McpIncomingRequest = { id, method, params, connection };
    let served: Promise<McpResult> | undefined;
    const serve = async (): Promise<McpResult> => withoutRawJson(await this.serve(codec, request));
    const outcome = throughHooks<McpResult>(
      this.extensions.around.onRequest,
      (hooks, next) => hooks.onRequest!(incoming, next),
      () => (served ??= serve()),
    ).catch((error: unknown) => {
      if (statusOf(error) === 401) throw invalidRequest(describeError(error), 'unauthorized');
      throw toClientError(error, `the request ${quote(method)}`);
    });
    await outcome.catch(() => {});
    // What a hook answers by itself is for callers whom the endpoint lets in, like any other answer.
    if (!served) return exchange.endpoint?.protect(() => outcome) ?? outcome;
    if (exchange.endpoint?.hasLetIn === false)
      await served.catch((error: unknown) =>
        error instanceof EndpointRefusal ? Promise.reject(error) : undefined,
      );
    return outcome;
  }
}
