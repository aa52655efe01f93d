// What every contender serves. Each states it in its own way, and each validates the arguments.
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

/** As a tool that waits for a database would. */
export const searchLater = async (args) =>
  work.search(await new Promise((resolve) => setImmediate(resolve, args)));

export const PROGRESS_STEPS = 100;
export const QUESTIONS = ['first', 'second'];
export const ANSWER_SCHEMA = { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] };
export const FAILURE = 'No cars left';
export const ISSUER = 'https://issuer.example';
export const RESOURCE = 'https://bench.example/mcp';
export const APP_SECRET = 'the secret with which the app signs its tokens';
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
