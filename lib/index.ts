export {
  getMcpNotifierToken,
  getMcpRegistryToken,
  InjectMcpNotifier,
  InjectMcpRegistry,
} from './injection.js';
export { McpModule, type McpModuleAsyncOptions, type McpOptionsFactory } from './mcp.module.js';
export { serveStdio, type ServeStdioOptions } from './serve-stdio.js';
export type { McpAuthInfo, McpAuthOptions, McpTokenVerifier } from './options/auth-options.js';
export type {
  McpCaller,
  McpCounted,
  McpDefinition,
  McpModuleExtras,
  McpModuleOptions,
  McpRequest,
  McpRoute,
} from './options/module-options.js';

export type {
  CompleteOptions,
  McpMethodOptions,
  MrtrMode,
  PromptOptions,
  ResourceOptions,
  ResourceTemplateOptions,
  TaskMode,
  ToolOptions,
  ToolsOptions,
  WrapBusinessErrorOptions,
} from './options/definition-options.js';
export { McpProperty } from './decorators/mcp-property.decorator.js';
export {
  Complete,
  McpInputSchema,
  McpMethod,
  Prompt,
  Resource,
  ResourceTemplate,
  Tool,
  Tools,
  WrapBusinessError,
} from './decorators/method.decorators.js';
export {
  McpContext,
  McpParams,
  PromptArg,
  PromptArgs,
  ResourceArg,
  ResourceArgs,
  ResourceUri,
  ToolArg,
  ToolArgs,
} from './decorators/parameter.decorators.js';
export type { McpValueOptions, SchemaSource, TypeReference } from './schema/value-options.js';

export type { Completions } from './results/completion-results.js';
export {
  Content,
  type ContentOptions,
  type ResourceContents,
  type ResourceLink,
  ToolResult,
  type ToolResultInit,
} from './results/content.js';
export type { PromptMessage } from './results/prompt-results.js';
export {
  CallCancelledException,
  InputRequiredException,
  isInputRequired,
  McpErrorCode,
  McpException,
  McpUnavailableException,
  type RequiredUrlElicitation,
  ToolCallException,
  UrlElicitationRequiredException,
} from './protocol/exceptions.js';

export type { McpCallKind } from './context/call.js';
export type { InputRequiredOptions } from './context/client-asker.js';
export { Cancellation } from './context/cancellation.js';
export { Elicitation } from './context/elicitation.js';
export type { InputResponses } from './context/input-responses.js';
export { McpConnection } from './context/mcp-connection.js';
export { McpExecutionContext } from './context/mcp-execution-context.js';
export { McpInteractions } from './context/mcp-interactions.js';
export { McpLog } from './context/mcp-log.js';
export { Progress } from './context/progress.js';
export type {
  FormAnswer,
  FormOptions,
  InteractionAnswer,
  InteractionRequest,
  SamplingAnswer,
  SamplingOptions,
  SamplingTool,
  UrlAnswer,
  UrlOptions,
} from './context/questions/question-types.js';
export { Roots } from './context/roots.js';
export { Sampling } from './context/sampling.js';

export { type McpHandler, type McpHandlerContext, McpRegistry } from './nest/discovery/mcp-registry.js';
export { ElicitationCompletion } from './server/elicitation-completion.js';
export { McpNotifier } from './core/mcp-notifier.js';

export type { ClientFeature } from './protocol/client-features.js';
export type { ProtocolEra, ProtocolVersion } from './protocol/revisions.js';
export type {
  CacheScope,
  ClientCapabilities,
  ContentAnnotations,
  DefinitionKind,
  Icon,
  Implementation,
  JsonSchema,
  McpLogLevel,
  McpResult,
  Root,
  SamplingContent,
  SamplingMessage,
  ToolAnnotations,
} from './protocol/wire-types.js';
export type {
  McpTaskBackend,
  McpTaskHandlers,
  McpTaskJob,
  McpTaskRecord,
  McpTaskRunner,
} from './store/task-runner.contract.js';
export type {
  McpBusySessions,
  McpRecordLimits,
  McpServerStore,
  McpSessionLimits,
  McpSessionRecord,
  McpStore,
} from './store/store.contract.js';

export {
  McpExtension,
  type McpExtensionOptions,
  UseMcpExtension,
} from './decorators/mcp-extension.decorator.js';
export type {
  McpAmendment,
  McpCall,
  McpCallState,
  McpHandOver,
  McpHooks,
  McpIncomingRequest,
  McpList,
  McpRedirect,
  McpRunOptions,
  McpServerHandle,
  McpStoredCall,
  McpSubscription,
} from './core/extension-api.js';
export { McpCalls } from './server/mcp-calls.js';
export type { JsonObject } from './utils/json.js';
export type { McpCap, McpHolder, McpShare } from './store/fair-cap.js';
export { type McpHealth, McpOperations } from './server/mcp-operations.js';
export type { McpTaskContext, McpTaskRequest } from './store/task-runner.contract.js';
