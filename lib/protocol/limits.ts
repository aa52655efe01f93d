/** The fixed limits. Those that depend on the deployment are options. */
export const LIMITS = {
  nestingDepth: 64,
  valuesInText: 250_000,
  batchLength: 100,
  uriLength: 8192,
  requestStateBytes: 1024 * 1024,
  reportedIssues: 20,
  subscriptionsPerClient: 1000,
  streamsPerSession: 8,
  pipelinedRequests: 100,
  handshakeBytes: 64 * 1024,
  completionValues: 100,
  answerAttempts: 3,
} as const;
