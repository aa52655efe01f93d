import { ParseArrayPipe } from '@nestjs/common';
import { plainToInstance } from 'class-transformer';
import { type ConvertedInput, defaultsOf, InputSchema } from '../../schema/input-schema.js';
import type { CoercionMode } from '../../schema/json/coercer.js';
import { compileEnumRenaming } from '../../schema/shape/enum-names.js';
import { shapeToSchema } from '../../schema/shape/shape-to-schema.js';
import type { Field, Shape } from '../../schema/shape/shape.js';
import { validateNow } from '../../schema/standard-schema.js';
import { isJsonObject, type JsonObject, mapValues } from '../../utils/json.js';
import { validationOptionsOf } from '../validation-pipes.js';
import { isAppPipe, isParsingPipe } from './pipe-evidence.js';
import { findStyle, formStyle, type QueryStyle, type QueryTrial } from './query-styles.js';
import type { Location, RoutePart } from './route-parts.js';
import type { RoutePath } from './route-path.js';
import { RouteValidation } from './route-validation.js';

/** One argument of a route tool, and each place in the request that it fills. */
export interface RouteArgument {
  field: Field;
  isInPath?: boolean;
  queryStyle?: QueryStyle;
  inBody?: 'field' | 'whole';
}

export type QueryParser = (query: string) => JsonObject;

/** Where the arguments go, and what the module itself checks of them. */
interface RoutePlan {
  readonly arguments: ReadonlyMap<string, RouteArgument>;
  /** What takes the arguments that are not declared. */
  readonly rest: { readonly queryStyle?: QueryStyle } | undefined;
  readonly hasBody: boolean;
}

/** The arguments of a route tool: one flat object for its path, query and body. */
export class RouteInput extends InputSchema {
  readonly validation: RouteValidation;
  /** Gives numeric enum members their values. */
  readonly toValues: (args: JsonObject) => unknown;

  private constructor(
    readonly plan: RoutePlan,
    shape: Shape & { kind: 'object' },
    parts: readonly RoutePart[],
  ) {
    const schema = shapeToSchema(shape);
    for (const { $defs } of parts)
      if ($defs) schema.$defs = { ...(schema.$defs as JsonObject), ...($defs as JsonObject) };
    const validation = new RouteValidation(shape, parts);
    super(
      schema,
      (input) => validation.check(input),
      defaultsOf(shape.model.fields.map((field) => ({ ...field, initial: undefined }))),
    );
    this.validation = validation;
    if (plan.arguments.get(WHOLE_QUERY.name)?.field.shape === WHOLE_QUERY.shape)
      this.spreadArgument = WHOLE_QUERY.name;
    this.toValues = compileEnumRenaming(shape, 'values');
  }

  static of(parts: readonly RoutePart[], paths: readonly RoutePath[], parseQuery: QueryParser): RouteInput {
    const placed = new Map<string, RouteArgument>();
    const place = (field: Field, where: Omit<RouteArgument, 'field'>): void => {
      const twin = placed.get(field.name);
      // A body knows its types, where a URL has only text.
      const known = !twin || where.inBody || twin.field.shape.kind === 'any' ? field : twin.field;
      placed.set(field.name, {
        ...twin,
        ...where,
        field: { ...known, required: field.required || !!twin?.field.required },
      });
    };
    const inPath = new Set(paths.flatMap(({ variables }) => [...variables.keys()]));
    for (const part of parts) {
      for (const field of part.fields) {
        if (part.location === 'body') place(field, { inBody: part.isWhole ? 'whole' : 'field' });
        else if (part.location === 'query') place(...inQuery(field, part, parseQuery));
        else if (inPath.has(field.name)) place(field, {});
      }
    }
    // Guards may read a path variable that the method does not.
    for (const name of inPath) {
      const twin = placed.get(name);
      const required = paths.every(({ variables }) => variables.get(name));
      placed.set(name, { ...twin, isInPath: true, field: pathField(name, twin?.field, required) });
    }
    const isOpen = (location: Location): boolean =>
      parts.some((part) => part.location === location && part.isOpen);
    const queryStyle = findStyle('a', {}, (query) => parseQuery(query).a);
    const rest = isOpen('body') ? {} : isOpen('query') ? { queryStyle } : undefined;
    if (isOpen('body') && isOpen('query') && !placed.has('query'))
      place(WHOLE_QUERY, { queryStyle: spread(queryStyle!) });
    const fields = [...placed.values()].map(({ field }) => field);
    const hasBody = parts.some(({ location }) => location === 'body');
    return new RouteInput(
      { arguments: placed, rest, hasBody },
      { kind: 'object', model: { name: 'Arguments', fields, isOpen: !!rest } },
      parts,
    );
  }

  override convert(given: unknown, mode: CoercionMode): ConvertedInput {
    const withTextIds = (value: unknown, name: string): unknown => {
      const argument = this.plan.arguments.get(name);
      const isId =
        typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER && argument?.isInPath;
      return isId && this.properties[name]!.type === 'string' ? String(value) : value;
    };
    return super.convert(isJsonObject(given) ? mapValues(given, withTextIds, null) : given, {
      ...mode,
      checksTypesOnly: true,
    });
  }
}

/** For an untyped query beside an untyped body, which takes the undeclared arguments. */
const WHOLE_QUERY: Field = {
  name: 'query',
  property: 'query',
  required: false,
  shape: { kind: 'record', values: { kind: 'any' } },
};

const spread =
  (style: QueryStyle): QueryStyle =>
  (_name, value) =>
    isJsonObject(value) ? Object.entries(value).flatMap(([key, child]) => style(key, child)) : [];

function pathField(name: string, known: Field | undefined, required: boolean): Field {
  const shape: Shape = known?.shape ?? { kind: 'string' };
  const isText =
    ['string', 'array', 'object', 'record'].includes(shape.kind) ||
    (shape.kind === 'any' && !shape.keywords?.type);
  const keywords = { minLength: 1, ...shape.keywords };
  return {
    name,
    property: name,
    required,
    shape: isText
      ? { kind: 'string', keywords, constraints: shape.constraints }
      : { ...shape, nullable: false },
  };
}

/** Finds out how the route wants a field spelt, by running the app's own parser and transforms on samples. */
function inQuery(
  field: Field,
  { dto, fieldSchemas, pipes, ownPipes }: RoutePart,
  parseQuery: QueryParser,
): [Field, Omit<RouteArgument, 'field'>] {
  const { name, property = name, shape } = field;
  const [validation] = validationOptionsOf(pipes);
  const standard = fieldSchemas?.[name];
  const trial: QueryTrial = (query, isList) => {
    const parsed = parseQuery(query)[name];
    const value = isList ? [parsed].flat() : parsed;
    if (standard) return validateNow(standard, value)?.value;
    const isTransformed = dto && pipes.some((pipe) => !isParsingPipe(pipe));
    return isTransformed
      ? (plainToInstance(dto, { [name]: value }, validation?.transformOptions) as JsonObject)[property]
      : value;
  };
  const schema = shapeToSchema({ ...shape, nullable: false });
  const isParsedByApp = !dto && !standard && ownPipes.some(isAppPipe);
  const isStructured = schema.type === 'array' || schema.type === 'object';
  // A pipe may do anything, so it is not run on samples.
  const queryStyle = ownPipes.some((pipe) => pipe instanceof ParseArrayPipe)
    ? formStyle
    : isParsedByApp && isStructured
      ? undefined
      : // A schema's own rules may refuse every sample.
        (findStyle(name, schema, trial) ?? (standard && schema.type === 'array' ? formStyle : undefined));
  if (queryStyle) return [{ ...field, shape: { ...shape, nullable: false } }, { queryStyle }];
  const keywords = { title: schema.title, description: schema.description };
  return [
    { name, property, required: field.required, shape: { kind: 'string', keywords } },
    { queryStyle: formStyle },
  ];
}
