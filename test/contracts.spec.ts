import { describe, expect, it } from '@jest/globals';
import { McpRegistry } from 'nest-mcp-server';
import { diffContracts, lintContract, McpTestClient } from 'nest-mcp-server/testing';
import { z } from 'zod';
import { startApp } from './support/app.js';

async function contractOf(tool, fill = (_registry) => {}) {
  const { app } = await startApp();
  const registry = app.get(McpRegistry);
  if (tool) registry.addTool({ name: 'find', description: 'Find', ...tool }, () => '');
  fill(registry);
  return JSON.parse(JSON.stringify(await (await McpTestClient.connect(app)).contract()));
}

const diffOf = async (before, after) => diffContracts(await contractOf(before), await contractOf(after));
const shape = (kind, size) => z.object({ kind: z.literal(kind), size });

describe('diffContracts', () => {
  it.each<any>([
    [z.string().optional(), z.string(), '.a is now required'],
    [z.string().nullable(), z.string(), '.a can no longer be null'],
    [z.enum(['x', 'y']), z.enum(['x']), '.a can no longer be "y"'],
    [z.string(), z.enum(['x', 'y']), '.a is now limited to "x", "y"'],
    [z.number().max(9), z.number().max(5), '.a has maximum 5, which was 9'],
    [z.number().gt(0), z.number().gt(1), '.a has exclusiveMinimum 1, which was 0'],
    [z.string(), z.string().max(3), '.a has maxLength 3, which was none'],
    [
      z.array(z.object({ b: z.string() })),
      z.array(z.object({ b: z.string().min(1) })),
      '.a[].b has minLength 1, which was none',
    ],
    [
      z.union([shape('x', z.number()), shape('y', z.string())]),
      z.union([shape('y', z.string()), shape('x', z.number().min(1))]),
      '.a.size has minimum 1, which was none',
    ],
  ])('a narrower schema breaks arguments, and a wider one a result: %#', async (wide, narrow, text) => {
    const [input, output] = ['inputSchema', 'outputSchema'].map((option) => (a) => ({
      [option]: z.object({ a }),
    }));
    expect(await diffOf(input(wide), input(narrow))).toEqual({
      breaking: [`tool find: arguments${text}`],
      compatible: [],
    });
    expect(await diffOf(output(wide), output(narrow))).toEqual({
      breaking: [],
      compatible: [`tool find: result${text}`],
    });
    expect(await diffOf(input(narrow), input(wide))).toEqual({
      breaking: [],
      compatible: [expect.any(String)],
    });
    expect(await diffOf(output(narrow), output(wide))).toEqual({
      breaking: [expect.any(String)],
      compatible: [],
    });
  });

  it('tells what is new from what is gone', async () => {
    const before = {
      inputSchema: z.object({ old: z.string(), days: z.number().default(1) }),
      outputSchema: z.object({ old: z.string() }),
      annotations: { readOnlyHint: true },
    };
    const after = {
      description: 'Search',
      annotations: { openWorldHint: false },
      inputSchema: z.object({ days: z.number().default(2), page: z.string().optional() }),
      outputSchema: z.object({ total: z.number() }),
    };
    const { breaking, compatible } = await diffOf(before, after);
    expect(breaking.map((text) => text.slice(11))).toEqual([
      'arguments.days has default 2, which was 1',
      'arguments.old is gone',
      'result.old is gone',
      'readOnlyHint is no longer true',
    ]);
    expect(compatible.map((text) => text.slice(11))).toEqual([
      'arguments.page is new',
      'result.total is new, and required',
      'annotations.openWorldHint has changed',
      'description has changed',
    ]);
    expect([await diffOf(before, before), await diffOf({}, null), await diffOf(null, {})]).toEqual([
      { breaking: [], compatible: [] },
      { breaking: ['tool find: it is gone'], compatible: [] },
      { breaking: [], compatible: ['tool find: it is new'] },
    ]);
  });

  it('covers prompts and resources', async () => {
    const of = (city, mimeType) =>
      contractOf(null, (registry) => {
        registry.addPrompt({ name: 'trip', inputSchema: z.object({ city }) }, () => '');
        registry.addResource({ name: 'terms', uri: 'x://terms', mimeType }, () => '');
      });
    expect(
      diffContracts(await of(z.string().optional(), 'text/plain'), await of(z.string(), 'text/html'))
        .breaking,
    ).toEqual(['prompt trip: arguments.city is now required', 'resource x://terms: mimeType has changed']);
  });
});

it('lintContract names what lacks a description or would be refused, and sizes each tool', async () => {
  const inputSchema = {
    type: 'object',
    properties: { 'page[size]': { type: 'integer' }, tags: { type: 'array' }, any: {} },
    oneOf: [{ required: ['any'] }],
  };
  const { missingDescriptions, refused, sizes } = lintContract(
    await contractOf(
      { inputSchema: z.object({ a: z.unknown(), b: z.array(z.string()).nullable() }) },
      (registry) => registry.addTool({ name: 'a.b', inputSchema }, () => ''),
    ),
  );
  expect(missingDescriptions).toEqual(['tool a.b']);
  expect(refused).toEqual(
    [
      /its name/,
      /page\[size\]/,
      /oneOf at their root/,
      /any has no type/,
      /tags is an array without items/,
    ].map((text) => expect.stringMatching(text)),
  );
  expect(sizes.map(({ name }) => name)).toEqual(['find', 'a.b']);
  expect(sizes[1].bytes).toBe(JSON.stringify({ name: 'a.b', inputSchema }).length);
});
