import { startApp } from './app.js';
import { stateless } from './wire.js';

/** An app with these providers, and a client of it. */
export async function serve(providers, options = {}) {
  const app = await startApp({ providers: [providers].flat(), ...options });
  const client = stateless(app.url);
  const tools = async () =>
    Object.fromEntries((await client.request('tools/list')).result.tools.map((tool) => [tool.name, tool]));
  const json = async (name, args?) => {
    const { text, error } = await client.call(name, args);
    return error ?? JSON.parse(text);
  };
  return { ...app, ...client, tools, json };
}
