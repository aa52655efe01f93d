// Shows what the test apps publish to the programs that hosts put between a server and a model.
import assert from 'node:assert/strict';
import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import { mcpToFunctionTool } from '@openai/agents-core';
import { startProcess } from '../.build/test/support/processes.js';
import { inspect } from './inspector.mjs';
import { signInFor, startSignInSample } from './sample-sign-in.mjs';

async function withApp(file, check) {
  const { url, stop } = await startProcess(file);
  await check(url).finally(stop);
}

async function checkSchemas(url) {
  const { stdout } = await inspect(url, '--method', 'tools/list', '--strict');
  const { tools } = JSON.parse(stdout);
  assert.ok(tools.length > 0);
  for (const tool of tools) {
    assert.equal(transformJSONSchema(tool.inputSchema).type, 'object');
    for (const isStrict of [false, true])
      assert.equal(mcpToFunctionTool(tool, { name: 'server' }, isStrict).parameters.type, 'object');
  }
  console.log(`${tools.length} tools pass the Inspector and both converters`);
}

for (const file of ['dist/sample/main.js', '.build/test/apps/portable/main.js'])
  await withApp(file, checkSchemas);

await withApp('dist/sample/main.js', async (url) => {
  const { stdout } = await inspect(url, '--method', 'tools/call', '--tool-name', 'showCars', '--app-info');
  assert.match(stdout, /"hasApp": ?true.*profile=mcp-app/s);
  assert.match((await inspect(url, '--method', 'skills/list', '--verify')).stdout, /plan-a-trip/);
  console.log('The Inspector finds the view, and verifies the skill');
});

const sample = await startSignInSample();
const signingIn = inspect(sample.url, '--method', 'tools/call', '--tool-name', 'whoAmI');
signInFor(signingIn.child);
assert.equal(JSON.parse((await signingIn.finally(sample.stop)).stdout).content[0].text, '{"id":"ann"}');
console.log('The Inspector signs in, and its call runs as that person');
