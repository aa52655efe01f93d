import { PORTABLE_ARGUMENT_NAME, PORTABLE_TOOL_NAME } from '../nest/discovery/definition-checks.js';
import { TYPING } from '../schema/json/portable.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import type { McpContract } from './test-types.js';

/** What `lintContract` finds. */
export interface McpContractReport {
  /** The tools, prompts, resources and templates that say nothing of what they are for. */
  missingDescriptions: string[];
  /** Names and schemas that a host or its model's API refuses, each with the reason. */
  refused: string[];
  /** What each tool adds to every turn of a chat, the largest first. Four bytes are about one token. */
  sizes: { name: string; bytes: number }[];
}

function faultsIn(schema: unknown, path: string): string[] {
  if (!isJsonObject(schema)) return [`${path} is ${String(schema)}, where hosts want an object`];
  const faults = [
    !TYPING.some((keyword) => keyword in schema) && 'has no type',
    schema.type === 'array' && !schema.items && !schema.prefixItems && 'is an array without items',
    typeof schema.$ref === 'string' && !schema.$ref.startsWith('#') && 'refers to another document',
  ].flatMap((fault) => (fault ? `${path} ${fault}` : []));
  const named = Object.entries({ ...(schema.$defs as JsonObject), ...(schema.properties as JsonObject) });
  const branches = [schema.anyOf, schema.oneOf].flat().filter(isJsonObject);
  return [
    ...faults,
    ...named.flatMap(([name, child]) => faultsIn(child, `${path}.${name}`)),
    ...[schema.items, schema.prefixItems]
      .flat()
      .filter(isJsonObject)
      .flatMap((child) => faultsIn(child, `${path}[]`)),
    ...branches.flatMap((child) =>
      faultsIn(
        { ...(schema.type !== undefined && { type: schema.type, items: schema.items }), ...child },
        path,
      ),
    ),
  ];
}

function faultsOfTool({ name, inputSchema }: JsonObject): string[] {
  const schema = inputSchema as JsonObject;
  const odd = Object.keys(schema.properties ?? {}).filter(
    (argument) => !PORTABLE_ARGUMENT_NAME.test(argument),
  );
  return [
    ...(PORTABLE_TOOL_NAME.test(String(name)) ? [] : ['its name is not 1 to 64 letters, digits, _ and -']),
    ...odd.map((argument) => `the name of arguments.${argument} is not 1 to 64 letters, digits, _, - and .`),
    ...['anyOf', 'oneOf', 'allOf']
      .filter((keyword) => keyword in schema)
      .map((keyword) => `its arguments have ${keyword} at their root`),
    ...faultsIn(schema, 'arguments'),
  ].map((fault) => `tool ${String(name)}: ${fault}`);
}

/** Looks in a result of `client.contract()` for what keeps a model from using the server well. */
export function lintContract({
  tools,
  prompts,
  resources,
  resourceTemplates,
}: McpContract): McpContractReport {
  const kinds = Object.entries({
    tool: tools,
    prompt: prompts,
    resource: resources,
    'resource template': resourceTemplates,
  });
  const sizes = tools.map(({ name, description, inputSchema }) => ({
    name: String(name),
    bytes: Buffer.byteLength(JSON.stringify({ name, description, inputSchema })),
  }));
  return {
    missingDescriptions: kinds.flatMap(([kind, entries]) =>
      entries
        // Nobody chooses a view, or a skill's other files, by a description.
        .filter(
          ({ description, uri }) => !String(description ?? '').trim() && !/^(ui|skill):/.test(String(uri)),
        )
        .map(({ name }) => `${kind} ${String(name)}`),
    ),
    refused: tools.flatMap(faultsOfTool),
    sizes: sizes.toSorted((a, b) => b.bytes - a.bytes),
  };
}
