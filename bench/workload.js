// What every contender serves. Each states it in its own way, and each validates the arguments.
import { z } from 'zod';

const line = z.object({
  sku: z.string().min(1),
  quantity: z.int().min(1),
  price: z.number().min(0),
  gift: z.boolean(),
});
export const zodSchemas = {
  search: z.object({ city: z.string().min(2), seats: z.int().min(1).max(9), automatic: z.boolean() }),
  order: z.object({ lines: z.array(line) }),
  register: z.object({ email: z.email(), id: z.uuid(), name: z.string().trim().min(1) }),
  export: z.object({ rows: z.int() }),
  exported: z.object({ lines: z.array(line) }),
  answer: z.object({ word: z.string() }),
  prompt: z.object({ city: z.string() }),
  none: z.object({}),
};

export const linesOf = (count) =>
  Array.from({ length: count }, (_, i) => ({
    sku: `article-${i}-blue-xl`,
    quantity: 1 + (i % 9),
    price: (i % 997) + 0.5,
    gift: i % 2 === 0,
  }));
const exports = new Map();

export const work = {
  search: ({ city, seats, automatic }) => `${city}:${seats}:${automatic}`,
  order: ({ lines }) => `total ${lines.reduce((sum, { quantity }) => sum + quantity, 0)}`,
  register: ({ name }) => `welcome ${name}!`,
  export: ({ rows }) => exports.get(rows) ?? exports.set(rows, { lines: linesOf(rows) }).get(rows),
  prompt: ({ city }) => `Plan a trip to ${city}`,
  template: (index, id) => `item ${index}/${id}`,
};

export const PROGRESS_STEPS = 100;
export const QUESTIONS = ['first', 'second'];
export const ANSWER_SCHEMA = { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] };
export const FAILURE = 'No cars left';
export const ISSUER = 'https://issuer.example';
export const RESOURCE = 'https://bench.example/mcp';
export const WATCHED = 'bench://watched';

/** The profile of a server process. */
export const profile = { tools: 50, templates: 0, ...JSON.parse(process.env.PROFILE ?? '{}') };

/** The names that fill the list up to the profile's size. Each takes the arguments of `search`. */
export const fillers = (taken) =>
  Array.from(
    { length: Math.max(0, profile.tools - taken) },
    (_, i) => `filler_${String(i).padStart(4, '0')}`,
  );
export const templateIndexes = Array.from({ length: profile.templates }, (_, i) => i);
export const templateOf = (index) => `bench://collection-${String(index).padStart(3, '0')}/{id}`;
export const DESCRIPTION = 'Finds the cars that are free in a city, by number of seats and kind of gearbox';

export const text = (value) => ({ content: [{ type: 'text', text: value }] });
export const structured = (value) => ({ ...text(JSON.stringify(value)), structuredContent: value });

/** The tools that need nothing but their arguments, as the SDK-like peers take them. */
export const plainTools = [
  { name: 'search', input: zodSchemas.search, run: (args) => text(work.search(args)) },
  { name: 'order', input: zodSchemas.order, run: (args) => text(work.order(args)) },
  { name: 'register', input: zodSchemas.register, run: (args) => text(work.register(args)) },
  {
    name: 'export',
    input: zodSchemas.export,
    output: zodSchemas.exported,
    run: (args) => structured(work.export(args)),
  },
  { name: 'fail', input: zodSchemas.none, run: () => ({ ...text(FAILURE), isError: true }) },
  ...fillers(8).map((name) => ({
    name,
    input: zodSchemas.search.extend({}),
    run: (args) => text(work.search(args)),
  })),
  // A peer need not decide for each request what to hide.
].filter(({ name }) => !profile.filtered || name !== 'fail');
