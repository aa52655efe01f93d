import { createRequestListener } from '@remix-run/node-fetch-server';
import { ZodJsonSchemaAdapter } from '@tmcp/adapter-zod';
import { HttpTransport } from '@tmcp/transport-http';
import { StdioTransport } from '@tmcp/transport-stdio';
import { McpServer } from 'tmcp';
import {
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
import { listen } from './peer-http.js';
import { ready } from './probe.js';

const server = new McpServer(
  { name: 'bench', version: '1', description: '' },
  {
    adapter: new ZodJsonSchemaAdapter(),
    capabilities: { tools: {}, prompts: {}, resources: { subscribe: true } },
  },
);
const tool = (name, run, options) =>
  server.tool({ name, description: DESCRIPTION, schema: zodSchemas.none, ...options }, run);

for (const { name, input, output, run } of plainTools)
  tool(name, run, { schema: input, outputSchema: output });
tool('progress', async () => {
  for (let step = 1; step <= PROGRESS_STEPS; step++) await server.progress(step, PROGRESS_STEPS);
  return text('finished');
});
const ask = async () => {
  const words = [];
  for (const key of QUESTIONS)
    words.push((await server.elicitation(key, zodSchemas.answer, { key })).content.word);
  return text(words.join('+'));
};
tool('ask', ask, { replayable: true });
tool('broadcast', () => (server.changed('resource', WATCHED), text('sent')));
server.prompt({ name: 'trip', description: '', schema: zodSchemas.prompt }, (args) => ({
  messages: [{ role: 'user', content: { type: 'text', text: work.prompt(args) } }],
}));
server.resource({ name: 'watched', description: '', uri: WATCHED }, () => ({ contents: [] }));
for (const index of templateIndexes) {
  server.template({ name: `template${index}`, description: '', uri: templateOf(index) }, (uri, { id }) => ({
    contents: [{ uri, text: work.template(index, id) }],
  }));
}

if (profile.stdio) ready(void new StdioTransport(server).listen());
else {
  const transport = new HttpTransport(server, { path: '/mcp' });
  listen(createRequestListener((request) => transport.respond(request)));
}
