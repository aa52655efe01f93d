// The limit: a plain Nest controller that parses the same request, checks nothing, and sends as much as we must.
import { createInterface } from 'node:readline';
import { All, Body, Controller, HttpCode, Post, Res } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { fillers, profile, searchLater, structured, WATCHED, work } from '../workload.js';
import { createApp, createModule, method } from './nest-app.js';
import { ready } from './probe.js';

const event = (message) => `event: message\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;
const streams = [];

function echo({ id, params }) {
  const result =
    params.name === 'export' ? structured(work.export(params.arguments)) : (params.arguments ?? params);
  return { jsonrpc: '2.0', id, result };
}

function broadcast(body, response) {
  if (body?.params?.name !== 'broadcast') {
    streams.push(response.writeHead(200, { 'Content-Type': 'text/event-stream' }));
    return void response.write(event({ method: 'acknowledged' }));
  }
  const update = event({ method: 'notifications/resources/updated', params: { uri: WATCHED } });
  for (const stream of streams) stream.write(update);
  response.end(JSON.stringify(echo(body)));
}

class Echo {}
const body = [Object, Body()];
if (profile.streams) method(Echo, 'broadcast', [All()], [body, [Object, Res()]], broadcast);
else {
  const echoLater = async (request) => (await searchLater(request.params.arguments), echo(request));
  method(Echo, 'echo', [Post(), HttpCode(200)], [body], profile.waits ? echoLater : echo);
}
if (profile.boots) {
  // For the boot: as many routes as we have tools, each with its DTO.
  const { searchDto } = await import('./dtos.js');
  for (const name of fillers(1))
    method(Echo, name, [Post(name)], [[searchDto(), Body()]], (args) => work.search(args));
}
Controller('mcp')(Echo);

const AppModule = createModule(Echo, { controllers: [Echo] });
if (profile.stdio) {
  await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
  createInterface({ input: process.stdin }).on('line', (line) =>
    console.log(JSON.stringify(echo(JSON.parse(line)))),
  );
  ready();
} else ready(await (await createApp(AppModule)).listen(0, '127.0.0.1'));
