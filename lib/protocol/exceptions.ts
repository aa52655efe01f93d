import { quote } from './json.js';
import type { ClientCapabilities, InputRequest } from './wire-types.js';

/** The JSON-RPC error codes that MCP uses. */
export const McpErrorCode = {
  ParseError: -32700,
  InvalidRequest: -32600,
  MethodNotFound: -32601,
  InvalidParams: -32602,
  InternalError: -32603,
  ResourceNotFound: -32002,
  HeaderMismatch: -32020,
  MissingClientCapability: -32021,
  UnsupportedProtocolVersion: -32022,
  UrlElicitationRequired: -32042,
} as const;

/** Ends a tool call with `isError` and this message, which the model reads and can act on. */
export class ToolCallException extends Error {
  override readonly name: string = 'ToolCallException';
}

/** Ends a request with this JSON-RPC error. */
export class McpException extends Error {
  override readonly name: string = 'McpException';

  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

/** An error of the module's own, which filters and `@WrapBusinessError` leave alone. */
export class ProtocolError extends McpException {
  constructor(
    code: number,
    message: string,
    readonly status: number = 200,
    data?: unknown,
  ) {
    super(code, message, data);
  }
}

export class MissingCapabilityError extends ProtocolError {
  constructor(feature: string, requiredCapabilities: ClientCapabilities) {
    super(
      McpErrorCode.MissingClientCapability,
      `This request needs ${feature}, which the client does not support`,
      400,
      {
        requiredCapabilities,
      },
    );
  }
}

export class InsufficientScopeError extends ProtocolError {
  constructor(readonly scopes: readonly string[]) {
    super(McpErrorCode.InvalidRequest, `Insufficient scope: this request needs ${scopes.join(', ')}`, 403);
  }
}

export const invalidParams = (message: string, status?: number): ProtocolError =>
  new ProtocolError(McpErrorCode.InvalidParams, message, status);

export const invalidRequest = (message: string, status = 400): ProtocolError =>
  new ProtocolError(McpErrorCode.InvalidRequest, message, status);

export const unavailable = (message: string): ProtocolError =>
  new ProtocolError(McpErrorCode.InternalError, message, 503);

export const isOutage = (error: unknown): boolean => error instanceof ProtocolError && error.status === 503;

export const batchesRefused = (): ProtocolError =>
  invalidRequest('Only protocol version 2025-03-26 has batches; send one message at a time');

export const methodNotFound = (method: string, status?: number): ProtocolError =>
  new ProtocolError(McpErrorCode.MethodNotFound, `Method not found: ${quote(method)}`, status);

export const resourceNotFound = (uri: string): ProtocolError =>
  new ProtocolError(McpErrorCode.ResourceNotFound, `Resource not found: ${quote(uri)}`, 200, { uri });

/** The reason of `Cancellation.signal` when the client gave up on the call. */
export class CallCancelledException extends Error {
  override readonly name: string = 'CallCancelledException';
}

/** One step of a method that drives its own rounds. */
export interface ManualStep {
  requests: Record<string, InputRequest>;
  state?: string;
  /** The call ends unless the user accepts every request. */
  needsConsent?: boolean;
}

/** Unwinds a method until the client has answered. Never swallow it: see `isInputRequired`. */
export class InputRequiredException extends Error {
  override readonly name: string = 'InputRequiredException';
  /** @internal */
  readonly step?: ManualStep;

  /** @internal */
  constructor(step?: ManualStep) {
    super('The call is paused until the client answers');
    this.step = step;
  }
}

/** A page that the user must visit before a call can succeed. */
export interface RequiredUrlElicitation {
  message: string;
  url: string;
  /** What `ElicitationCompletion.send` will be called with. */
  elicitationId: string;
}

/** Tells the client that the user must visit these pages first, and that it should then call again. */
export class UrlElicitationRequiredException extends Error {
  override readonly name: string = 'UrlElicitationRequiredException';
  readonly elicitations: readonly RequiredUrlElicitation[];

  constructor(
    elicitations: RequiredUrlElicitation | readonly RequiredUrlElicitation[],
    message = 'This request needs the user to visit a page first',
  ) {
    super(message);
    this.elicitations = [elicitations].flat();
  }
}

/** True for the error that pauses a call. A `catch` around a question must rethrow it. */
export function isInputRequired(
  error: unknown,
): error is InputRequiredException | UrlElicitationRequiredException {
  return error instanceof InputRequiredException || error instanceof UrlElicitationRequiredException;
}

/** True for what steers the protocol, as opposed to a failure of the user's code. */
export function isControlFlow(error: unknown): boolean {
  return error instanceof ProtocolError || error instanceof CallCancelledException || isInputRequired(error);
}

/** A mistake in a definition. The message says what to change. */
export class DefinitionError extends Error {
  override readonly name: string = 'DefinitionError';
  readonly problems: readonly string[];

  constructor(...problems: string[]) {
    super(problems.join('\n'));
    this.problems = problems;
  }
}

/** Gathers the mistakes of many steps, so that the boot reports them all at once. */
export class ProblemList {
  private readonly problems: string[] = [];

  add(problem: string): void {
    this.problems.push(problem);
  }

  attempt<T>(place: string, step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      this.absorb(place, error);
      return undefined;
    }
  }

  absorb(place: string, error: unknown): void {
    if (!(error instanceof DefinitionError)) throw error;
    for (const problem of error.problems) this.add(place ? `${place}: ${problem}` : problem);
  }

  throwIfAny(): void {
    if (this.problems.length > 0) throw new DefinitionError(...this.problems);
  }

  /** Throws the report that a developer reads. */
  report(heading: string): void {
    if (this.problems.length > 0) throw new Error([`${heading}:`, ...new Set(this.problems)].join('\n  - '));
  }
}
