// The workload for the contenders that validate with Zod.
import { z } from 'zod';
import { FAILURE, fillers, profile, searchLater, structured, text, work } from './workload.js';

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

/** The tools that need nothing but their arguments, as the SDK-like peers take them. */
export const plainTools = [
  {
    name: 'search',
    input: zodSchemas.search,
    run: profile.waits ? async (args) => text(await searchLater(args)) : (args) => text(work.search(args)),
  },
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
