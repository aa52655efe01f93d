import type * as Http from 'node:http';
import type RawBody from 'raw-body';
import type * as Ajv from 'ajv';
import type * as Formats from 'ajv-formats/dist/formats.js';
import type * as Ajv2020 from 'ajv/dist/2020.js';

/** Libraries that are slow to load and that many apps never need. Only `require` loads at once, and bundlers follow it. */
export = {
  // An `import` of it would also load Node's WebSocket client.
  http: () => require('node:http') as typeof Http,
  rawBody: () => require('raw-body') as typeof RawBody,
  ajv: () => require('ajv') as typeof Ajv,
  ajv2020: () => require('ajv/dist/2020.js') as typeof Ajv2020,
  ajvFormats: () => require('ajv-formats/dist/formats.js') as typeof Formats,
};
