import type { JsonSchema } from '../../protocol/wire-types.js';
import { ProblemList } from '../../utils/definition-errors.js';
import { isJsonObject, type JsonObject } from '../../utils/json.js';

/** An argument that clients mirror into an `Mcp-Param-*` header. */
export interface HeaderParam {
  readonly name: string;
  /** As Node spells it. */
  readonly header: string;
  readonly path: readonly string[];
}

const ANNOTATION = 'x-mcp-header';
const TOKEN = /^[!#$%&'*+.^_`|~\w-]+$/;
const MIRRORED_TYPES: readonly unknown[] = ['string', 'integer', 'boolean'];
const DATA_KEYWORDS: readonly string[] = ['default', 'const', 'enum', 'examples'];

const known = new WeakMap<JsonSchema, HeaderParam[]>();

/** Throws, at boot, every mistake in the schema's annotations. */
export function headerParamsOf(schema: JsonSchema): HeaderParam[] {
  let params = known.get(schema);
  if (!params) known.set(schema, (params = readHeaderParams(schema)));
  return params;
}

function readHeaderParams(root: JsonSchema): HeaderParam[] {
  const params: HeaderParam[] = [];
  const problems = new ProblemList();

  /** `path` is lost once the walk passes anything but `properties`. */
  function visit(schema: unknown, path: string[] | undefined): void {
    if (typeof schema !== 'object' || schema === null) return;
    if (ANNOTATION in schema) annotate(schema as JsonObject, path);
    for (const [keyword, child] of Object.entries(schema)) {
      if (keyword === 'properties' && isJsonObject(child)) {
        for (const [name, property] of Object.entries(child)) visit(property, path && [...path, name]);
      } else if (!DATA_KEYWORDS.includes(keyword)) visit(child, undefined);
    }
  }

  function annotate(schema: JsonObject, path: string[] | undefined): void {
    const name = schema[ANNOTATION];
    const header = `mcp-param-${String(name).toLowerCase()}`;
    const refuse = (fix: string): void =>
      problems.add(`header ${JSON.stringify(name)}${path?.length ? ` of "${path.join('.')}"` : ''} ${fix}`);
    const types = [schema.type].flat().filter((type) => type !== 'null');
    if (typeof name !== 'string' || !TOKEN.test(name)) refuse('must be an HTTP token, such as Region');
    else if (!path?.length) refuse('must be on a property, outside arrays, unions and recursive types');
    else if (!types.every((type) => MIRRORED_TYPES.includes(type)))
      refuse("needs the type string, boolean or 'integer'");
    else if (params.some((param) => param.header === header))
      refuse('is used twice; header names ignore case');
    else params.push({ name, header, path });
  }

  visit(root, []);
  problems.throwIfAny();
  return params;
}
