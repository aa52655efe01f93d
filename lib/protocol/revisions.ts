/** An MCP revision that the module speaks. */
export type ProtocolVersion = '2024-11-05' | '2025-03-26' | '2025-06-18' | '2025-11-25' | '2026-07-28';

/** Whether a client opens a session with `initialize` or describes itself in every request. */
export type ProtocolEra = 'session' | 'stateless';

/** What a revision's clients can parse. Era-neutral code asks this table, never the version. */
export interface Revision {
  readonly version: ProtocolVersion;
  readonly era: ProtocolEra;
  readonly batches: boolean;
  readonly audio: boolean;
  readonly toolAnnotations: boolean;
  readonly progressMessage: boolean;
  readonly titles: boolean;
  readonly resourceLinks: boolean;
  readonly structuredOutput: boolean;
  readonly formElicitation: boolean;
  readonly icons: boolean;
  readonly urlElicitation: boolean;
  readonly richForms: boolean;
  readonly samplingTools: boolean;
  readonly anyStructuredRoot: boolean;
  readonly elicitationIds: boolean;
}

function describeRevision(version: ProtocolVersion): Revision {
  const since = (first: ProtocolVersion): boolean => version >= first;
  return {
    version,
    era: since('2026-07-28') ? 'stateless' : 'session',
    batches: version === '2025-03-26',
    audio: since('2025-03-26'),
    toolAnnotations: since('2025-03-26'),
    progressMessage: since('2025-03-26'),
    titles: since('2025-06-18'),
    resourceLinks: since('2025-06-18'),
    structuredOutput: since('2025-06-18'),
    formElicitation: since('2025-06-18'),
    icons: since('2025-11-25'),
    urlElicitation: since('2025-11-25'),
    richForms: since('2025-11-25'),
    samplingTools: since('2025-11-25'),
    anyStructuredRoot: since('2026-07-28'),
    elicitationIds: version === '2025-11-25',
  };
}

/** Newest first. */
export const PROTOCOL_VERSIONS: readonly ProtocolVersion[] = [
  '2026-07-28',
  '2025-11-25',
  '2025-06-18',
  '2025-03-26',
  '2024-11-05',
];

export const REVISIONS: ReadonlyMap<unknown, Revision> = new Map(
  PROTOCOL_VERSIONS.map((version) => [version, describeRevision(version)]),
);

export function revisionOf(version: ProtocolVersion): Revision {
  return REVISIONS.get(version)!;
}

/** The reserved keys of `_meta`. */
export const META = {
  protocolVersion: 'io.modelcontextprotocol/protocolVersion',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  clientCapabilities: 'io.modelcontextprotocol/clientCapabilities',
  logLevel: 'io.modelcontextprotocol/logLevel',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
} as const;
