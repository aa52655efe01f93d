import { FastMCP } from 'fastmcp';
import { freePort } from '../../.build/test/support/ports.js';
import { DESCRIPTION, profile, PROGRESS_STEPS, templateIndexes, templateOf, work } from '../workload.js';
import { plainTools, zodSchemas } from '../zod-tools.js';
import { ready } from './probe.js';

const logger = Object.fromEntries(
  ['debug', 'error', 'info', 'log', 'warn'].map((level) => [level, () => {}]),
);
const server = new FastMCP({
  name: 'bench',
  version: '1.0.0',
  logger,
  ping: { enabled: false },
  roots: { enabled: false },
});
const tool = (name, parameters, execute, outputSchema) =>
  server.addTool({ name, description: DESCRIPTION, parameters, execute, outputSchema });

for (const { name, input, output, run } of plainTools)
  tool(name, input, async (args) => (output ? work.export(args) : run(args)), output);
tool('progress', zodSchemas.none, async (_args, { reportProgress }) => {
  for (let progress = 1; progress <= PROGRESS_STEPS; progress++)
    await reportProgress({ progress, total: PROGRESS_STEPS });
  return 'finished';
});
// These two only make the list as long as the others'.
for (const name of ['ask', 'broadcast']) tool(name, zodSchemas.none, async () => '');
server.addPrompt({
  name: 'trip',
  arguments: [{ name: 'city', required: true }],
  load: async (args) => work.prompt(args),
});
for (const index of templateIndexes) {
  server.addResourceTemplate({
    name: `template${index}`,
    uriTemplate: templateOf(index),
    arguments: [{ name: 'id', required: true }],
    load: async ({ id }) => ({ text: work.template(index, id) }),
  });
}

const port = await freePort();
const httpStream = { port, host: '127.0.0.1', enableJsonResponse: !profile.streams };
const started = server.start(
  profile.stdio ? { transportType: 'stdio' } : { transportType: 'httpStream', httpStream },
);
// Over stdio it does not finish starting before a client has spoken.
if (!profile.stdio) await started;
ready({ address: () => ({ port }) });
