import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as SdkClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as SdkTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import * as sdk from '@modelcontextprotocol/sdk/types.js';
import { afterThisTest } from './app.js';

export const CLIENTS = ['stateless', 'session', 'sdk 1.x'] as const;
export const ERAS = ['stateless', 'session'] as const;

const SDK_SCHEMAS = {
  'elicitation/create': sdk.ElicitRequestSchema,
  'sampling/createMessage': sdk.CreateMessageRequestSchema,
  'roots/list': sdk.ListRootsRequestSchema,
};

/** An official client. It declares the capabilities that it is given handlers for. */
export async function connect(
  kind: string,
  url: string,
  { elicit, sample, roots, headers, transport, authProvider, extensions }: any = {},
) {
  const isSdk = kind === 'sdk 1.x';
  const capabilities = {
    ...(elicit && { elicitation: { form: {}, url: {} } }),
    ...(sample && { sampling: { tools: {} } }),
    ...(roots && { roots: {} }),
    ...(extensions && { extensions }),
  };
  const versionNegotiation = { stateless: { mode: { pin: '2026-07-28' } }, auto: { mode: 'auto' } }[kind];
  const client: any = new (isSdk ? SdkClient : Client)(
    { name: 'test-client', version: '1.0.0' },
    { capabilities, versionNegotiation },
  );
  const handlers = { 'elicitation/create': elicit, 'sampling/createMessage': sample, 'roots/list': roots };
  for (const [method, handler] of Object.entries(handlers)) {
    if (handler)
      client.setRequestHandler(isSdk ? SDK_SCHEMAS[method] : method, async ({ params }) => handler(params));
  }
  const notifications: any[] = [];
  client.fallbackNotificationHandler = async (notification) => void notifications.push(notification);
  await client.connect(
    transport ??
      new (isSdk ? SdkTransport : StreamableHTTPClientTransport)(new URL(url), {
        requestInit: { headers },
        authProvider,
      }),
  );
  afterThisTest(() => client.close());
  const call = (name, args = {}, { _meta, ...options }: any = {}) =>
    isSdk
      ? client.callTool({ name, arguments: args, _meta }, undefined, options)
      : client.callTool({ name, arguments: args, _meta }, options);
  return Object.assign(client, { call, notifications, text: async (...args) => textOf(await call(...args)) });
}

export const textOf = (result) => result.content.map((block) => block.text).join('\n');
export const accept = (content = {}) => ({ action: 'accept', content });
export const modelSays = (text) => ({
  role: 'assistant',
  model: 'test-model',
  content: { type: 'text', text },
});
