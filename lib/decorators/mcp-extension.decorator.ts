import type { ProtocolEra } from '../protocol/revisions.js';
import { checkOptionNames } from '../utils/definition-errors.js';
import type { JsonObject } from '../utils/json.js';

/** The options of `@McpExtension`. */
export interface McpExtensionOptions {
  /** Declares it under `capabilities.extensions`. It needs a prefix, as in `com.example/audit`. */
  id?: string;
  /** What is declared under the id. Default: `{}`. */
  capability?: JsonObject;
  /** Limits it to one server. Default: every server of the app. */
  serverId?: string;
  /** Limits its declaration and its methods to the clients of one era. Its hooks see both. */
  era?: ProtocolEra;
}

const EXTENSION = 'nest-mcp-server:extension';

/** Makes a provider an extension: its `McpHooks` are called, and its `@McpMethod`s are served. */
export function McpExtension(options: McpExtensionOptions = {}): ClassDecorator {
  checkOptionNames(options, ['id', 'capability', 'serverId', 'era']);
  return (target) => Reflect.defineMetadata(EXTENSION, options, target);
}

export function extensionOptionsOf(type: unknown): McpExtensionOptions | undefined {
  return typeof type === 'function'
    ? (Reflect.getMetadata(EXTENSION, type) as McpExtensionOptions | undefined)
    : undefined;
}

const USES = 'nest-mcp-server:uses';

/** For an extension's own decorators: stops the boot with `remedy` unless the server has the extension of this id. */
export function UseMcpExtension(id: string, remedy: string): MethodDecorator {
  return (_target, _key, { value }) =>
    Reflect.defineMetadata(
      USES,
      new Map([...extensionsUsedBy(value as Function), [id, remedy]]),
      value as Function,
    );
}

export function extensionsUsedBy(method: Function): Iterable<[id: string, remedy: string]> {
  return (Reflect.getMetadata(USES, method) as Map<string, string> | undefined) ?? [];
}
