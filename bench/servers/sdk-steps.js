// What the peers built on the official SDK share.
import { randomUUID } from 'node:crypto';
import {
  ANSWER_SCHEMA,
  DESCRIPTION,
  profile,
  PROGRESS_STEPS,
  QUESTIONS,
  templateIndexes,
  templateOf,
  text,
  WATCHED,
  work,
} from '../workload.js';
import { plainTools, zodSchemas } from '../zod-tools.js';

export async function askInSession(elicit) {
  const words = [];
  for (const message of QUESTIONS)
    words.push((await elicit({ message, requestedSchema: ANSWER_SCHEMA })).content.word);
  return text(words.join('+'));
}

/** The state is plain text, which is the cheapest that the SDK allows. */
export function askInRounds({ acceptedContent, inputRequired }, responses, state) {
  const words = JSON.parse(state ?? '[]');
  const answer = acceptedContent(responses, QUESTIONS[words.length], zodSchemas.answer);
  if (answer) words.push(answer.word);
  const message = QUESTIONS[words.length];
  if (!message) return text(words.join('+'));
  return inputRequired({
    inputRequests: { [message]: inputRequired.elicit({ message, requestedSchema: ANSWER_SCHEMA }) },
    requestState: JSON.stringify(words),
  });
}

export async function reportProgress(progressToken, notify) {
  for (let progress = 1; progress <= PROGRESS_STEPS; progress++)
    await notify({
      method: 'notifications/progress',
      params: { progressToken, progress, total: PROGRESS_STEPS },
    });
  return text('finished');
}

export function createServer({ McpServer, ResourceTemplate }, interactive, promptSchema) {
  const server = new McpServer(
    { name: 'bench', version: '1' },
    { capabilities: { resources: { subscribe: true } } },
  );
  for (const { name, input, output, run } of plainTools)
    server.registerTool(name, { description: DESCRIPTION, inputSchema: input, outputSchema: output }, run);
  for (const [name, run] of Object.entries(interactive))
    server.registerTool(name, { description: DESCRIPTION, inputSchema: zodSchemas.none }, (_args, context) =>
      run(context, server),
    );
  server.registerPrompt('trip', { argsSchema: promptSchema }, (args) => ({
    messages: [{ role: 'user', content: { type: 'text', text: work.prompt(args) } }],
  }));
  server.registerResource('watched', WATCHED, {}, () => ({ contents: [] }));
  for (const index of templateIndexes) {
    server.registerResource(
      `template${index}`,
      new ResourceTemplate(templateOf(index), { list: undefined }),
      {},
      (uri, { id }) => ({ contents: [{ uri: uri.href, text: work.template(index, id) }] }),
    );
  }
  return server;
}

export const subscribers = new Set();
export const notifySubscribers = () =>
  Promise.all([...subscribers].map(({ server }) => server.sendResourceUpdated({ uri: WATCHED })));

/** A server and a transport for each session. Plain JSON is the fastest form, but cannot carry progress or questions. */
export function sessionHandler(Transport, build) {
  const transports = new Map();
  return async (request, response, body) => {
    let transport = transports.get(request.headers['mcp-session-id']);
    if (!transport) {
      transport = new Transport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: !profile.streams,
        onsessioninitialized: (id) => void transports.set(id, transport),
      });
      await build().connect(transport);
    }
    await transport.handleRequest(request, response, body);
  };
}

/** Both SDKs are faster when they are given the parsed body. */
export const withBody = (handle) => (request, response) => {
  const chunks = [];
  request
    .on('data', (chunk) => chunks.push(chunk))
    .on('end', () =>
      handle(request, response, request.method === 'POST' ? JSON.parse(Buffer.concat(chunks)) : undefined),
    );
};
