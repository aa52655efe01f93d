import { expect, it } from '@jest/globals';
import { plainToInstance, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import * as fc from 'fast-check';
import { McpRegistry } from 'nest-mcp-server';
import { startApp } from './support/app.js';
import { stateless } from './support/wire.js';

const text = fc.oneof(
  fc.string({ maxLength: 6 }),
  fc.constantFrom(' a@b.co ', 'a@b.co', 'ABC', 'abc', 'tmpx'),
  fc.uuid(),
);
const isEven = (options?) =>
  v.ValidateBy({ name: 'isEven', validator: { validate: (value) => value % 2 === 0 } }, options);
const isShortAsync = (options?) =>
  v.ValidateBy(
    { name: 'isShort', async: true, validator: { validate: async (value) => value?.length < 4 } },
    options,
  );

/** Values are of the declared JSON type and have no unknown keys: there the module has stated rules of its own. */
const SCALARS = [
  {
    reflected: String,
    base: v.IsString,
    value: text,
    rules: [
      v.IsEmail.bind(null, {}),
      v.IsNotEmpty,
      v.IsUppercase,
      v.IsUUID.bind(null, 'all'),
      v.MaxLength.bind(null, 3),
      (o) => v.Matches(/^(?!tmp)/i, o),
      isShortAsync,
    ],
    transforms: [(value) => value.trim(), (value) => value.toUpperCase(), (value) => `${value}!`],
  },
  {
    reflected: Number,
    base: v.IsInt,
    value: fc.integer({ min: -3, max: 12 }),
    rules: [
      v.Min.bind(null, 0),
      v.Max.bind(null, 10),
      v.IsPositive,
      v.NotEquals.bind(null, 4),
      isEven,
      (o) => v.Max(5, { ...o, validateIf: (object) => !object.f0 }),
    ],
    transforms: [(value) => value * 2, (value) => value + 1],
  },
  {
    reflected: Boolean,
    base: v.IsBoolean,
    value: fc.boolean(),
    rules: [v.NotEquals.bind(null, false)],
    transforms: [(value) => !value],
  },
];

const scalarField = fc.constantFrom(...SCALARS).chain(({ reflected, base, value, rules, transforms }) =>
  fc
    .record({
      rules: fc.subarray(rules, { maxLength: Math.min(2, rules.length) }),
      transforms: fc.subarray(transforms),
      each: fc.boolean(),
      isBounded: fc.boolean(),
    })
    .map((pick) => ({
      reflected: pick.each ? Array : reflected,
      value: pick.each ? fc.array(value, { maxLength: 3 }) : value,
      decorators: [
        ...[base, ...pick.rules].map((rule) => rule({ each: pick.each })),
        ...pick.transforms.map((change) =>
          Transform(({ value: given }) => (pick.each ? given.map(change) : change(given))),
        ),
        ...(pick.each && pick.isBounded ? [v.ArrayMinSize(1), v.ArrayUnique()] : []),
      ],
    })),
);

const dateField = fc.constant({
  reflected: Date,
  value: fc
    .date({ min: new Date('2020-01-01'), max: new Date('2030-01-01'), noInvalidDate: true })
    .map((date) => date.toISOString()),
  decorators: [v.IsDate(), v.MinDate(new Date('2022-01-01')), Type(() => Date)],
});

function dto(depth) {
  const nested = () =>
    fc.tuple(dto(depth - 1), fc.boolean()).map(([{ Dto, value }, each]) => ({
      isNested: true,
      reflected: each ? Array : Dto,
      value: each ? fc.array(value, { maxLength: 2 }) : value,
      decorators: [v.IsDefined(), v.ValidateNested({ each }), Type(() => Dto)],
    }));
  const field = fc.record({
    type: fc.oneof(scalarField, scalarField, dateField, ...(depth > 0 ? [nested()] : [])),
    presence: fc.constantFrom('required', 'optional', 'conditional'),
    isInherited: fc.boolean(),
  });
  return fc.array(field, { minLength: 1, maxLength: 3 }).map((fields) => {
    class Base {}
    class Dto extends Base {}
    for (const [index, { type, presence, isInherited }] of fields.entries()) {
      const { prototype } = isInherited ? Base : Dto;
      Reflect.defineMetadata('design:type', type.reflected, prototype, `f${index}`);
      // The published structure of a nested object holds even where a condition switches its rules off.
      const conditional = type.isNested ? [] : [v.ValidateIf((object) => object.f0 !== undefined)];
      const condition = { required: [], optional: [v.IsOptional()], conditional }[presence];
      for (const decorate of [...type.decorators, ...condition]) decorate(prototype, `f${index}`);
    }
    const values = fields.map(({ type }, index) => [
      `f${index}`,
      fc.option(type.value, { nil: undefined, freq: 8 }),
    ]);
    return { Dto, value: fc.record(Object.fromEntries(values)) };
  });
}

const failedPaths = (errors, parent = '') =>
  errors.flatMap(({ property, constraints, children = [] }) => {
    const path = /^\d+$/.test(property) ? `${parent}[${property}]` : `${parent}${parent && '.'}${property}`;
    return [...(constraints ? [path] : []), ...failedPaths(children, path)];
  });

it('accepts, refuses and transforms as class-validator and class-transformer do', async () => {
  const { app, url } = await startApp();
  const registry = app.get(McpRegistry);
  const client = stateless(url);
  const seen = { accepted: 0, refused: 0 };
  const cases = dto(2).chain(({ Dto, value }) =>
    fc.record({ Dto: fc.constant(Dto), values: fc.array(value, { minLength: 4, maxLength: 4 }) }),
  );

  await fc.assert(
    fc.asyncProperty(cases, async ({ Dto, values }: any) => {
      let received;
      registry.removeTool('take');
      registry.addTool({ name: 'take', inputSchema: Dto }, (args) => void (received = args));
      for (const plain of JSON.parse(JSON.stringify(values))) {
        const { result } = await client.call('take', plain);
        const expected = plainToInstance(Dto, plain);
        const paths = failedPaths(await v.validate(expected));
        seen[paths.length > 0 ? 'refused' : 'accepted']++;
        if (paths.length === 0) expect([result.isError, received]).toStrictEqual([undefined, expected]);
        const lines = result.isError ? result.content[0].text.split('\n').slice(1) : [];
        if (lines.at(-1) !== '- and more')
          expect(new Set(lines.map((line) => /^- (\S+):/.exec(line)![1]))).toEqual(new Set(paths));
      }
    }),
    { seed: 20260728, numRuns: 400 },
  );
  expect(Math.min(seen.accepted, seen.refused)).toBeGreaterThan(300);
}, 120_000);
