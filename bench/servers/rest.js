// The limit: a plain Nest controller that parses the same request and checks nothing.
import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { createApp, createModule, method } from './nest-app.js';
import { ready } from './probe.js';

class Echo {}
method(Echo, 'echo', [Post(), HttpCode(200)], [[Object, Body()]], ({ id, params }) => ({
  jsonrpc: '2.0',
  id,
  result: params.arguments ?? params,
}));
Controller('mcp')(Echo);

const app = await createApp(createModule(Echo, { controllers: [Echo] }));
ready(await app.listen(0, '127.0.0.1'));
