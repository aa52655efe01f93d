import { LOG_LEVELS, type McpLogLevel } from '../protocol/wire-types.js';
import { toJsonValue } from '../results/json-value.js';
import { CallBound } from './call-bound.js';

/** Sends log messages to the client, at or above the level that it asked for. `data` is text or any JSON value. */
export class McpLog extends CallBound {
  /** Whether a message of this level would be sent. */
  isEnabled(level: McpLogLevel): boolean {
    const { logLevel } = this.call().client;
    return logLevel !== undefined && LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(logLevel);
  }

  /** `logger` defaults to the name of the tool, prompt or resource. */
  log(level: McpLogLevel, data: unknown, logger?: string): void {
    if (!this.isEnabled(level)) return;
    const call = this.call();
    call.notify('notifications/message', { level, logger: logger ?? call.name, data: loggable(data) });
  }

  /** Detail for whoever debugs the server. */
  debug(data: unknown, logger?: string): void {
    this.log('debug', data, logger);
  }

  /** A step of normal work. */
  info(data: unknown, logger?: string): void {
    this.log('info', data, logger);
  }

  /** Something normal that is worth knowing. */
  notice(data: unknown, logger?: string): void {
    this.log('notice', data, logger);
  }

  /** Something that may need attention. */
  warning(data: unknown, logger?: string): void {
    this.log('warning', data, logger);
  }

  /** A failure. Logging it does not end the call. */
  error(data: unknown, logger?: string): void {
    this.log('error', data, logger);
  }

  /** A part of the system has failed. */
  critical(data: unknown, logger?: string): void {
    this.log('critical', data, logger);
  }

  /** Someone must act at once. */
  alert(data: unknown, logger?: string): void {
    this.log('alert', data, logger);
  }

  /** The system cannot be used. */
  emergency(data: unknown, logger?: string): void {
    this.log('emergency', data, logger);
  }
}

/** Whether a call succeeds must not depend on the client's log level. */
function loggable(data: unknown): unknown {
  try {
    return data instanceof Error ? data.message : (toJsonValue(data) ?? null);
  } catch (error) {
    return `[not logged: ${(error as Error).message}]`;
  }
}
