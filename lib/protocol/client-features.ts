import { MissingCapabilityError } from './protocol-errors.js';
import type { Revision } from './revisions.js';
import type { ClientCapabilities } from './wire-types.js';

/** Something a client must declare before it can be asked for it. `elicitation` is form mode. */
export type ClientFeature =
  'elicitation' | 'elicitation.url' | 'sampling' | 'sampling.tools' | 'roots' | 'tasks';

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

interface Declarations {
  readonly revision: Revision;
  readonly capabilities: ClientCapabilities;
}

interface FeatureRule {
  readonly declaration: ClientCapabilities;
  isMet(client: Declarations): boolean;
}

export const CLIENT_FEATURES: Readonly<Record<ClientFeature, FeatureRule>> = {
  elicitation: {
    declaration: { elicitation: { form: {} } },
    // An empty `elicitation` object means form mode.
    isMet: ({ revision, capabilities: { elicitation } }) =>
      revision.formElicitation && !!elicitation && (!!elicitation.form || !elicitation.url),
  },
  'elicitation.url': {
    declaration: { elicitation: { url: {} } },
    isMet: ({ revision, capabilities }) => revision.urlElicitation && !!capabilities.elicitation?.url,
  },
  sampling: { declaration: { sampling: {} }, isMet: ({ capabilities }) => !!capabilities.sampling },
  'sampling.tools': {
    declaration: { sampling: { tools: {} } },
    isMet: ({ revision, capabilities }) => revision.samplingTools && !!capabilities.sampling?.tools,
  },
  roots: { declaration: { roots: {} }, isMet: ({ capabilities }) => !!capabilities.roots },
  tasks: {
    declaration: { extensions: { [TASKS_EXTENSION]: {} } },
    isMet: ({ revision, capabilities }) =>
      revision.era === 'stateless' && !!capabilities.extensions?.[TASKS_EXTENSION],
  },
};

export function requireFeatures(client: Declarations, features: readonly ClientFeature[]): void {
  const missing = features.filter((feature) => !CLIENT_FEATURES[feature].isMet(client));
  if (missing.length === 0) return;
  const required: Record<string, object> = {};
  for (const feature of missing) {
    for (const [name, detail] of Object.entries(CLIENT_FEATURES[feature].declaration)) {
      required[name] = { ...required[name], ...detail };
    }
  }
  throw new MissingCapabilityError([...new Set(missing)].join(' and '), required);
}
