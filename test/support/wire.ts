export const META = 'io.modelcontextprotocol/';
export const ALL_CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };
const HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

/** Sends one HTTP request. A header set to `undefined` is left out. */
export async function send(url, body, { headers = {}, method = 'POST', signal }: any = {}) {
  const merged = Object.entries({ ...HEADERS, ...headers }).filter(([, value]) => value !== undefined);
  const isRaw = typeof body === 'string' || body instanceof Uint8Array || body === undefined;
  return fetch(url, {
    method,
    headers: merged as any,
    body: isRaw ? body : JSON.stringify(body),
    signal,
    redirect: 'manual',
  });
}

const parseEvent = (event) =>
  event
    .split('\n')
    .filter((line) => line.startsWith('data:'))
    .map((line) => JSON.parse(line.slice(5)));

/** A whole response. `result` and `error` are those of its last message. */
export async function read(response: Response) {
  const raw = await response.text();
  const type = response.headers.get('content-type') ?? '';
  const messages = type.includes('event-stream')
    ? raw.split('\n\n').flatMap(parseEvent)
    : type.includes('json') && raw
      ? [JSON.parse(raw)]
      : [];
  const last = messages.at(-1);
  const text = last?.result?.content?.map((block) => block.text).join('\n');
  return {
    status: response.status,
    headers: response.headers,
    raw,
    messages,
    id: last?.id,
    result: last?.result,
    error: last?.error,
    text,
  };
}

/** A stream, message by message. `next` gives `undefined` at its end. */
export function events(response: Response) {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  const queue: any[] = [];
  let rest = '';
  return {
    response,
    close: () => reader.cancel(),
    async next() {
      while (queue.length === 0) {
        const { value, done } = await reader.read();
        if (done) return undefined;
        const parts = (rest + value).split('\n\n');
        rest = parts.pop()!;
        queue.push(...parts.flatMap(parseEvent));
      }
      return queue.shift();
    },
  };
}

export const post = async (url, body, options?) => read(await send(url, body, options));

let lastId = 0;

function wire(open) {
  const request = async (method, params?, options?) => read(await open(method, params, options));
  return {
    open,
    request,
    stream: async (method, params?, options?) => events(await open(method, params, options)),
    call: (name, args?, params?, options?) =>
      request('tools/call', { name, arguments: args, ...params }, options),
  };
}

/** A 2026-07-28 client with nothing between the test and the wire. */
export function stateless(url, { capabilities = ALL_CAPABILITIES, headers: shared }: any = {}) {
  return wire((method, params: any = {}, { headers, id = ++lastId, ...options }: any = {}) => {
    const name = params.name ?? params.uri ?? params.taskId;
    const _meta = {
      [`${META}protocolVersion`]: '2026-07-28',
      [`${META}clientCapabilities`]: capabilities,
      ...params._meta,
    };
    const encoded =
      typeof name === 'string' ? `=?base64?${Buffer.from(name).toString('base64')}?=` : undefined;
    const mirrored = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method, 'mcp-name': encoded };
    return send(
      url,
      { jsonrpc: '2.0', id, method, params: { ...params, _meta } },
      { ...options, headers: { ...mirrored, ...shared, ...headers } },
    );
  });
}

export const initialize = (protocolVersion = '2025-11-25', capabilities: any = ALL_CAPABILITIES) => ({
  jsonrpc: '2.0',
  id: 0,
  method: 'initialize',
  params: { protocolVersion, capabilities, clientInfo: { name: 'wire', version: '1' } },
});

/** The same for a session. */
export async function session(url, { version = '2025-11-25', capabilities, headers: shared }: any = {}) {
  const welcome = await post(url, initialize(version, capabilities), { headers: shared });
  return Object.assign(
    resume(url, welcome.headers.get('mcp-session-id'), { 'mcp-protocol-version': version, ...shared }),
    { welcome },
  );
}

export function resume(url, sessionId, shared = {}) {
  const own = { 'mcp-session-id': sessionId ?? undefined, ...shared };
  const deliver = (body, { headers, ...options }: any = {}) =>
    send(url, body, { ...options, headers: { ...own, ...headers } });
  return {
    ...wire((method, params, { id = ++lastId, ...options }: any = {}) =>
      deliver({ jsonrpc: '2.0', id, method, params }, options),
    ),
    sessionId,
    post: async (body, options?) => read(await deliver(body, options)),
    answer: async (question, result) => read(await deliver({ jsonrpc: '2.0', id: question.id, result })),
    notify: async (method, params?) => read(await deliver({ jsonrpc: '2.0', method, params })),
    listen: async () => events(await deliver(undefined, { method: 'GET' })),
    end: async () => read(await deliver(undefined, { method: 'DELETE' })),
  };
}

export const onWire = async (era, url, options?) =>
  era === 'stateless' ? stateless(url, options) : session(url, options);
