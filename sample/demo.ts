import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { NestFactory } from '@nestjs/core';
import { AppModule } from './app.module.js';

function show<Value>(label: string, value: Value): Value {
  console.log(`  ${label.padEnd(20)} ${JSON.stringify(value)}`);
  return value;
}

async function visit(url: URL, era: 'session' | 'stateless', carId: string): Promise<void> {
  const client = new Client(
    { name: 'demo', version: '1.0.0' },
    {
      capabilities: { elicitation: { form: {} }, sampling: {} },
      versionNegotiation: era === 'stateless' ? { mode: { pin: '2026-07-28' } } : undefined,
    },
  );
  client.setRequestHandler('elicitation/create', ({ params }) => {
    show('<- elicitation', params.message);
    return show('-> the user', { action: 'accept' as const, content: { driverName: 'Sam' } });
  });
  client.setRequestHandler('sampling/createMessage', ({ params }) => {
    show('<- sampling', params.messages[0]?.content);
    return {
      role: 'assistant',
      model: 'scripted',
      content: { type: 'text', text: show('-> the model', 'Enjoy the drive, Sam!') },
    };
  });
  await client.connect(new StreamableHTTPClientTransport(url));
  console.log(`\nA ${era} client, speaking ${client.getNegotiatedProtocolVersion()}`);

  const call = async (name: string, args: Record<string, unknown>): Promise<void> => {
    show(`-> ${name}`, args);
    const result = await client.callTool(
      { name, arguments: args },
      { onprogress: ({ message }) => show('<- progress', message) },
    );
    show(result.isError ? '<- error' : '<- result', result.structuredContent ?? result.content);
  };
  show(
    '<- tools',
    (await client.listTools()).tools.map((tool) => tool.name),
  );
  await call('searchCars', { city: 'Lisbon', seats: 12 });
  await call('searchCars', { city: 'Lisbon', seats: 4 });
  await call('bookCar', { carId, days: 3 });
  await call('cars_get', { carId });
  show('<- resource', (await client.readResource({ uri: `fleet://cars/${carId}` })).contents);
  show('<- prompt', (await client.getPrompt({ name: 'planTrip', arguments: { city: 'Lisbon' } })).messages);
  await client.close();
}

const app = await NestFactory.create(AppModule, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
const url = new URL('/mcp', await app.getUrl());
await visit(url, 'session', 'lis-1');
await visit(url, 'stateless', 'lis-2');
await app.close();
