import type { InputRequest } from './wire-types.js';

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
  /** For logs and stack traces. */
  override readonly name: string = 'ToolCallException';
}

/** Ends a request with this JSON-RPC error. */
export class McpException extends Error {
  /** For logs and stack traces. */
  override readonly name: string = 'McpException';

  constructor(
    /** One of `McpErrorCode`, or your own. MCP keeps the others from -32020 to -32099 for itself. */
    readonly code: number,
    message: string,
    /** Sent to the client as JSON. */
    readonly data?: unknown,
  ) {
    super(message);
  }
}

/** Says that nothing has been done and the same request can be sent again, as when a store is down. Over HTTP it is a 503. */
export class McpUnavailableException extends McpException {
  constructor(message: string) {
    super(McpErrorCode.InternalError, message);
  }
}

/** The reason of `Cancellation.signal` when the client gave up on the call. */
export class CallCancelledException extends Error {
  /** For logs and stack traces. */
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
  /** For logs and stack traces. */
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
  /** Tells the user why they should open the page. */
  message: string;
  /** An absolute URL. */
  url: string;
  /** What `ElicitationCompletion.send` will be called with. */
  elicitationId: string;
}

/** Tells the client that the user must visit these pages first, and that it should then call again. */
export class UrlElicitationRequiredException extends Error {
  /** For logs and stack traces. */
  override readonly name: string = 'UrlElicitationRequiredException';
  /** The pages to visit. */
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
