// The limit: node:http alone, which parses the request, checks nothing, and sends the small call's result.
import { createServer } from 'node:http';
import { text, work } from '../workload.js';
import { ready } from './probe.js';

const server = createServer((request, response) => {
  const chunks = [];
  request
    .on('data', (chunk) => chunks.push(chunk))
    .on('end', () => {
      const { id, params } = JSON.parse(Buffer.concat(chunks).toString());
      const body = JSON.stringify({ jsonrpc: '2.0', id, result: text(work.search(params.arguments)) });
      response
        .writeHead(200, { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(body) })
        .end(body);
    });
});
server.listen(0, '127.0.0.1', () => ready(server));
