import type { Paramtype, Type } from '@nestjs/common';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import { DefinitionError } from '../../protocol/definition-errors.js';
import { getOwn, isJsonObject, type JsonObject, setOwn } from '../../protocol/json.js';
import { argumentField } from '../../schema/dto/argument-field.js';
import { DTO_READERS } from '../../schema/dto/dto-reader.js';
import { readSwaggerParameter } from '../../schema/dto/swagger-metadata.js';
import { shapeOfValue } from '../../schema/dto/value-shape.js';
import { Findings } from '../../schema/findings.js';
import { compileBuilder, defaultsOf, InputSchema } from '../../schema/input-schema.js';
import { compileEnumRenaming } from '../../schema/shape/enum-names.js';
import { shapeToSchema } from '../../schema/shape/shape-to-schema.js';
import { type Field, type ObjectModel, type Shape, someShape } from '../../schema/shape/shape.js';
import { runTransforms } from '../../schema/shape/transforms.js';
import { refuseArguments } from '../argument-errors.js';
import type { MethodHost } from '../method-host.js';
import { type BindingKit, bindParameters, evidenceOf, type Slot } from '../parameter-binding.js';
import type { CallScope, Parameter, ParameterPlan } from '../parameter.js';
import { readPipes } from './pipe-evidence.js';
import { PATH_VARIABLE, type RestParts, type RouteLine, viewRequest } from './request-view.js';

type Location = keyof RestParts;

const LOCATIONS = new Map<RouteParamtypes, readonly [Location, Paramtype]>([
  [RouteParamtypes.PARAM, ['params', 'param']],
  [RouteParamtypes.QUERY, ['query', 'query']],
  [RouteParamtypes.BODY, ['body', 'body']],
]);
const REMEDY = "@ToolArg('name', …) beside it";

/** Makes one flat argument object of a route's `@Param`, `@Query` and `@Body`, and takes it apart again for a call. */
export function planRoute(host: MethodHost, kit: BindingKit, line: RouteLine): ParameterPlan {
  const pathNames = [...line.path.matchAll(PATH_VARIABLE)].map(([, name]) => name!);
  const isOptionalInPath = (name: string): boolean => new RegExp(`\\{[^}]*[:*]${name}\\b`).test(line.path);
  const placed = new Map<string, { field: Field; location: Location | 'wholeBody' }>();

  function place(field: Field, location: Location | 'wholeBody'): void {
    const twin = placed.get(field.name);
    if (twin && twin.location !== location) {
      throw new DefinitionError(
        `"${field.name}" is in both the ${twin.location} and the ${location} of the route; rename one, or use a provider method`,
      );
    }
    if (location === 'params' && !pathNames.includes(field.name))
      throw new DefinitionError(`"${field.name}" is not in the path ${line.path}`);
    if (!twin) placed.set(field.name, { field, location });
  }

  function bindRouteParameter(slot: Slot): Parameter | undefined {
    const { nest, declared, reflected, spec } = slot;
    const [location, type] = (nest && LOCATIONS.get(nest.type)) ?? [];
    if (!nest || !location) {
      if (declared)
        throw new DefinitionError(
          'on a route, @ToolArg only describes a parameter that has @Param, @Query or @Body',
        );
      return undefined;
    }
    const { data: name, pipes = [], schema } = nest;
    const described = declared?.kind === 'one' ? declared : undefined;
    if (name !== undefined && described && described.name !== name)
      throw new DefinitionError(`@ToolArg must repeat the name "${name}"`);
    const options = { ...readPipes(pipes), ...described?.options };
    const evidence = {
      ...evidenceOf(host, slot, options),
      swagger: name === undefined ? undefined : readSwaggerParameter(host.method, name),
    };
    let validate: Parameter['validate'];
    let restore: Parameter['restore'];
    if (name !== undefined) {
      const isOptional =
        location === 'params'
          ? isOptionalInPath(name)
          : spec
            ? !!spec.isOptional
            : location === 'query' && evidence.swagger?.required !== true;
      const field = argumentField(name, evidence, REMEDY, isOptional, spec?.initial);
      place(field, location);
      validate = validatorOf(field.shape, ({ call }) => getOwn(call.args, name), name);
    } else {
      const shape = shapeOfValue(evidence, DTO_READERS.input, REMEDY);
      if (shape.kind === 'object') {
        const { fields } = shape.model;
        for (const field of fields) place(field, location);
        validate = validatorOf(shape, ({ call }) => pick(call.args, fields));
        if (location !== 'body') restore = booleanRestorer(shape.model);
      } else if (location === 'body') {
        const bodyName = described?.name ?? 'body';
        place({ name: bodyName, property: bodyName, shape, required: true }, 'wholeBody');
        validate = validatorOf(shape, ({ call }) => getOwn(call.args, bodyName), bodyName);
      } else throw new DefinitionError(`the whole ${location} needs a DTO class`);
    }
    return {
      read({ request }) {
        const part = (request as unknown as RestParts)[location] as JsonObject | undefined;
        return name === undefined ? part : part && getOwn(part, name);
      },
      piping: {
        pipes,
        metadata: { type: type!, data: name, metatype: reflected as Type, schema: schema as never },
      },
      validate,
      restore,
    };
  }

  const parameters = bindParameters(host, kit, bindRouteParameter);
  // Guards may read a path variable that the method does not.
  for (const name of pathNames)
    place({ name, property: name, shape: { kind: 'string' }, required: !isOptionalInPath(name) }, 'params');

  const fields = [...placed.values()].map(({ field, location }) =>
    location === 'params' ? nonEmpty(field) : field,
  );
  const shape: Shape = { kind: 'object', model: { name: 'Arguments', fields } };
  const toValues = compileEnumRenaming(shape, 'values');
  const fieldsIn = (location: string): Field[] =>
    fields.filter(({ name }) => placed.get(name)!.location === location);
  const [inParams, inQuery, inBody, [wholeBody]] = [
    fieldsIn('params'),
    fieldsIn('query'),
    fieldsIn('body'),
    fieldsIn('wholeBody'),
  ];
  const checkPublished = compileBuilder(withoutClasses(shape));
  return {
    parameters,
    input: new InputSchema(
      shapeToSchema(shape),
      ({ value, findings }) => checkPublished(value, findings),
      defaultsOf(fields.map((field) => ({ ...field, initial: undefined }))),
    ),
    viewOf(request, args) {
      // A copy, since pipes such as ValidationPipe change what they are given.
      const values = toValues(structuredClone(args)) as JsonObject;
      const body = wholeBody ? getOwn(values, wholeBody.name) : pick(values, inBody);
      return viewRequest(request, line, {
        params: pick(values, inParams),
        query: pick(values, inQuery),
        body,
      });
    },
  };
}

const holdsDto = (shape: Shape): boolean =>
  someShape(shape, (inner) => inner.kind === 'object' && !!inner.model.dto);

/** What the schema states, without the rules and transforms, which are for the app's pipes to run. */
function withoutClasses(shape: Shape, seen = new Map<ObjectModel, ObjectModel>()): Shape {
  const strip = (child: Shape): Shape => withoutClasses(child, seen);
  if (shape.kind === 'array') return { ...shape, items: strip(shape.items) };
  if (shape.kind === 'record') return { ...shape, values: strip(shape.values) };
  if (shape.kind === 'union') return { ...shape, options: shape.options.map(strip) };
  if (shape.kind === 'tuple')
    return { ...shape, elements: shape.elements.map(strip), rest: shape.rest && strip(shape.rest) };
  if (shape.kind !== 'object') return shape;
  if (!seen.has(shape.model)) {
    const fields: Field[] = [];
    seen.set(shape.model, { name: shape.model.name, fields });
    fields.push(
      ...shape.model.fields.map(({ name, required, shape: child }) => ({
        name,
        property: name,
        required,
        shape: strip(child),
      })),
    );
  }
  return { ...shape, model: seen.get(shape.model)! };
}

/** `@Type(() => Boolean)` and implicit conversion read the text "false" as true. */
function booleanRestorer(model: ObjectModel): Parameter['restore'] {
  const booleans = model.fields.filter(({ shape }) => shape.kind === 'boolean');
  return (value, { call }) => {
    for (const field of isJsonObject(value) ? booleans : []) {
      const given = getOwn(call.args, field.name);
      const target = value as JsonObject;
      if (typeof given !== 'boolean' || target[field.property!] !== !given) continue;
      target[field.property!] = runTransforms(model, field, given, call.args, new Findings());
    }
  };
}

/** No URL has an empty path variable, so guards do not expect one. */
function nonEmpty(field: Field): Field {
  const { shape } = field;
  return shape.kind === 'string'
    ? { ...field, shape: { ...shape, constraints: { minLength: 1, ...shape.constraints } } }
    : field;
}

function pick(source: JsonObject, fields: readonly Field[]): JsonObject {
  const picked: JsonObject = {};
  for (const { name } of fields) if (Object.hasOwn(source, name)) setOwn(picked, name, source[name]);
  return picked;
}

function validatorOf(
  shape: Shape,
  read: (scope: CallScope) => unknown,
  name?: string,
): Parameter['validate'] {
  if (!holdsDto(shape)) return undefined;
  const build = compileBuilder(shape);
  return async (scope) => {
    const findings = new Findings();
    const value = await build(read(scope), findings);
    if (name !== undefined) findings.nest(0, name);
    refuseArguments(findings, scope.call.name);
    return value;
  };
}
