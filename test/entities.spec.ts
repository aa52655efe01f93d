import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Exclude, Expose, instanceToPlain } from 'class-transformer';
import * as fc from 'fast-check';
import { Tool } from 'nest-mcp-server';
import { startProcess } from './support/processes.js';
import { serve } from './support/serve.js';
import { stateless } from './support/wire.js';

describe('entities of real ORMs', () => {
  let app;
  beforeAll(async () => void (app = await startProcess('.build/test/apps/entities/main.js')));
  afterAll(() => app.stop());
  const json = async (name, args?) => {
    const { text, error } = await stateless(app.url).call(name, args);
    return error ? app.output() : JSON.parse(text);
  };

  it.each(['TypeORM', 'Sequelize', 'MikroORM', 'Mongoose'])(
    'of %s hide their fields alone, as relations and in arrays',
    async (orm) => {
      // A route without a serializer runs no transform, as over REST.
      for (const [tool, card] of [
        ['provided', '1234'],
        ['routed', '4111-1234'],
      ]) {
        const result = await json(tool, { orm });
        const rider = { name: 'Ada', card };
        const trip = { rider, guests: [rider] };
        expect(result).toMatchObject({ alone: rider, related: trip, listed: [trip] });
        expect(JSON.stringify(result)).not.toContain('SECRET');
      }
    },
  );

  it.each(['bill', 'typedBill', 'rawRow'])(
    'give numbers for a Decimal, a bigint and a text in %s',
    async (tool) => {
      expect(await json(tool)).toEqual({ total: 19.9, count: 3 });
    },
  );

  it('hide their fields behind a cache that stores JSON, also once REST has filled it', async () => {
    await fetch(app.url.replace('/mcp', '/cached'));
    for (const tool of ['cached', 'cached', 'cachedRoute'])
      expect(Object.keys(await json(tool))).toEqual(['id', 'name', 'card']);
  });
});

it('sends no field that instanceToPlain would hide, in any tree of classes', async () => {
  const FIELDS = ['a', 'b', 'c'];
  const RULES = {
    none: () => () => {},
    exclude: Exclude,
    expose: Expose,
    plainOnly: () => Exclude({ toPlainOnly: true }),
    group: () => Expose({ groups: ['admin'] }),
  };
  const { tree } = fc.letrec<any>((tie) => ({
    tree: fc.record({
      kind: fc.constantFrom('plain', 'class', 'subclass', 'orm', 'closed'),
      rules: fc.array(fc.constantFrom(...Object.keys(RULES)), { minLength: 3, maxLength: 3 }),
      children: fc.array(
        fc.oneof({ maxDepth: 3 }, fc.constant(null), tie('tree'), fc.array(tie('tree'), { maxLength: 2 })),
        { minLength: 3, maxLength: 3 },
      ),
    }),
  }));
  /** As an ORM does, it flattens all that is below it. */
  const flatten = (value) =>
    Array.isArray(value)
      ? value.map(flatten)
      : typeof value === 'object'
        ? Object.fromEntries(Object.entries(value).map(([key, child]) => [key, flatten(child)]))
        : value;
  let [leaves, result] = [0, undefined];
  function build(node) {
    if (!node) return `leaf${leaves++}`;
    if (Array.isArray(node)) return node.map(build);
    const fields = Object.fromEntries(FIELDS.map((name, index) => [name, build(node.children[index])]));
    if (node.kind === 'plain') return fields;
    class Base {}
    FIELDS.forEach((name, index) => RULES[node.rules[index]]()(Base.prototype, name));
    if (node.kind === 'closed') Exclude()(Base);
    if (node.kind === 'orm')
      Object.defineProperty(Base.prototype, 'toJSON', {
        value() {
          return flatten(this);
        },
      });
    return Object.assign(node.kind === 'subclass' ? new (class extends Base {})() : new Base(), fields);
  }
  class Tools {
    @Tool() get() {
      return result;
    }
  }
  const { json } = await serve(Tools);
  await fc.assert(
    fc.asyncProperty(tree, async (node) => {
      result = build(node);
      expect(await json('get')).toEqual(instanceToPlain(result));
    }),
    { seed: 18, numRuns: 300 },
  );
});
