import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import * as sdk from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { profile, text, WATCHED } from '../workload.js';
import { zodSchemas } from '../zod-tools.js';
import { listen } from './peer-http.js';
import { ready } from './probe.js';
import {
  askInRounds,
  askInSession,
  createServer,
  notifySubscribers,
  reportProgress,
  sessionHandler,
  subscribers,
  withBody,
} from './sdk-steps.js';

const interactive = {
  progress: ({ mcpReq }) => reportProgress(mcpReq._meta.progressToken, mcpReq.notify),
  ask: ({ mcpReq, sessionId }) =>
    sessionId
      ? askInSession((params) => mcpReq.elicitInput(params, { relatedRequestId: mcpReq.id }))
      : askInRounds(sdk, mcpReq.inputResponses, mcpReq.requestState()),
  broadcast: async ({ sessionId }) => (
    await (sessionId ? notifySubscribers() : handler.notify.resourceUpdated(WATCHED)),
    text('sent')
  ),
};
const build = () => createServer(sdk, interactive, zodSchemas.prompt);
const handler = sdk.createMcpHandler(build, { maxSubscriptions: 2000 });
const stateless = toNodeHandler(handler);
const inSession = sessionHandler(NodeStreamableHTTPServerTransport, () => {
  const built = build();
  built.server.setRequestHandler('resources/subscribe', () => (subscribers.add(built), {}));
  return built;
});

if (profile.stdio) ready(void serveStdio(build));
else
  listen(
    withBody((request, response, body) =>
      (request.headers['mcp-method'] ? stateless : inSession)(request, response, body),
    ),
  );
