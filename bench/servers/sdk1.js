import * as sdk from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { SubscribeRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { profile, text } from '../workload.js';
import { zodSchemas } from '../zod-tools.js';
import { listen } from './peer-http.js';
import { ready } from './probe.js';
import {
  askInSession,
  createServer,
  notifySubscribers,
  reportProgress,
  sessionHandler,
  subscribers,
  withBody,
} from './sdk-steps.js';

const interactive = {
  progress: ({ _meta, sendNotification }) => reportProgress(_meta.progressToken, sendNotification),
  ask: ({ requestId }, { server }) =>
    askInSession((params) => server.elicitInput(params, { relatedRequestId: requestId })),
  broadcast: async () => (await notifySubscribers(), text('sent')),
};

function build() {
  const built = createServer(sdk, interactive, zodSchemas.prompt.shape);
  built.server.setRequestHandler(SubscribeRequestSchema, () => (subscribers.add(built), {}));
  return built;
}

if (profile.stdio) ready(await build().connect(new StdioServerTransport()));
else listen(withBody(sessionHandler(StreamableHTTPServerTransport, build)));
