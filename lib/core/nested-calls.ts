import type { Call } from '../context/call.js';
import type { Conversation } from '../context/conversation.contract.js';
import { cannotReplay } from '../interactions/replay.conversation.js';
import { withoutRawJson } from '../protocol/encoding.js';
import { internalError, invalidParams } from '../protocol/protocol-errors.js';
import type { McpResult } from '../protocol/wire-types.js';
import { quote } from '../utils/json.js';
import type { Access } from './access.js';
import type { CallExecutor } from './call-executor.js';
import type { Catalog } from './catalog.js';
import type { AskingStrategy, ClientRequest } from './client-request.js';
import type { Definition } from './definition.js';
import type { CallMethods } from './methods/call.methods.js';

const DEEPEST = 16;
const SAME_FOR_EVERY_CLIENT = { structuredOutput: true, anyStructuredRoot: true };

/** The nested call asks in the conversation of the call that made it, so the client sees one call. */
const SHARED_CONVERSATION: AskingStrategy = {
  async execute(execution) {
    const { call, target } = execution;
    const shared = call.parent!.conversation;
    const runsOnce = shared?.isReplayed && (target.definition as Definition).info.mrtrMode !== 'replay';
    call.conversation = runsOnce
      ? new Proxy(shared, {
          get: (conversation, name: keyof Conversation) =>
            name === 'ask' ? () => Promise.reject(cannotReplay(call)) : conversation[name],
        })
      : shared;
    await execution.validate();
    return execution.run();
  },
};

/** Runs one tool from inside another call. */
export class NestedCalls {
  constructor(
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly calls: CallMethods,
    private readonly executor: CallExecutor,
  ) {}

  async callTool(parent: Call, name: string, args: object): Promise<McpResult> {
    let depth = 0;
    for (let call: Call | undefined = parent; call; call = call.parent) depth++;
    if (depth > DEEPEST) throw internalError(`Tools call each other more than ${DEEPEST} levels deep`);
    const request = parent.client as ClientRequest;
    const tool = this.catalog.get('tool', name);
    if (!tool || !(await (this.access.visibilityFor(request.exchange)?.(tool) ?? true)))
      throw invalidParams(`Unknown tool: ${quote(name)}`);
    // As JSON, so that the tool gets what a client could have sent.
    const target = this.calls.toolTarget(
      tool,
      JSON.parse(JSON.stringify(args)),
      {
        ...request.revision,
        ...SAME_FOR_EVERY_CLIENT,
      },
      request.exchange.pathParams,
    );
    return withoutRawJson(
      await this.executor.execute(request, target, { parent, asking: SHARED_CONVERSATION }),
    );
  }
}
