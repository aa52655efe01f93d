import { Ctx, Payload } from '@nestjs/microservices';
import {
  acceptedContent,
  inputRequired,
  McpController,
  McpStrategy,
  Prompt,
  ResourceTemplate,
  StreamableHttpTransport,
  Tool,
} from '@rekog/mcp-nest';
import { DESCRIPTION, profile, templateIndexes, templateOf, work } from '../workload.js';
import { plainTools, zodSchemas } from '../zod-tools.js';
import { createApp, createModule, method } from './nest-app.js';
import { authenticate } from './peer-http.js';
import { ready } from './probe.js';
import { askInRounds, askInSession, reportProgress } from './sdk-steps.js';

class Tools {}
const parameters = [
  [Object, Payload()],
  [Object, Ctx()],
];
const tool = (name, input, body, outputSchema) =>
  method(
    Tools,
    name,
    [Tool({ name, description: DESCRIPTION, parameters: input, outputSchema })],
    parameters,
    body,
  );

for (const { name, input, output, run } of plainTools)
  tool(name, input, output ? (args) => work.export(args) : (args) => run(args), output);
tool(
  'progress',
  zodSchemas.none, // Its own reportProgress uses the GET stream in a session, where the other contenders use the call's.
  (_args, { sdkContext: { mcpReq } }) => reportProgress(mcpReq._meta.progressToken, mcpReq.notify),
);
tool('ask', zodSchemas.none, (_args, context) =>
  context.getRawRequest().headers['mcp-session-id']
    ? askInSession((params) =>
        context.mcpServer.server.elicitInput(params, { relatedRequestId: context.sdkContext.mcpReq.id }),
      )
    : askInRounds({ acceptedContent, inputRequired }, context.getInputResponses(), context.getRequestState()),
);
method(
  Tools,
  'trip',
  [Prompt({ name: 'trip', description: 'Trip', parameters: zodSchemas.prompt })],
  parameters,
  (args) => ({
    messages: [{ role: 'user', content: { type: 'text', text: work.prompt(args) } }],
  }),
);
for (const index of templateIndexes) {
  const options = { name: `template${index}`, uriTemplate: templateOf(index) };
  method(Tools, options.name, [ResourceTemplate(options)], parameters, ({ uri, id }) => ({
    contents: [{ uri, text: work.template(index, id) }],
  }));
}
McpController()(Tools);

// Plain JSON is its fastest form, but cannot carry progress or questions.
const transport = new StreamableHttpTransport({ statefulMode: true, enableJsonResponse: !profile.streams });
const strategy = new McpStrategy({ name: 'bench', version: '1', transports: [transport], logging: false });
const app = await createApp(createModule(Tools, { controllers: [Tools] }));
if (profile.jwt) app.use(authenticate);
strategy.setHttpAdapter(app.getHttpAdapter());
app.connectMicroservice({ strategy }, { inheritAppConfig: true });
await app.startAllMicroservices();
ready(await app.listen(0, '127.0.0.1'));
