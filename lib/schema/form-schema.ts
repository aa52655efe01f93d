import type { Revision } from '../protocol/revisions.js';
import type { JsonSchema } from '../protocol/wire-types.js';
import { DefinitionError } from '../utils/definition-errors.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { InputSchema } from './input-schema.js';
import { FROM_TEXT } from './json/coercer.js';
import type { SchemaSource } from './value-options.js';

const LABELS = ['type', 'title', 'description', 'default'];
const KEYWORDS: Readonly<Record<string, readonly string[]>> = {
  string: [...LABELS, 'minLength', 'maxLength', 'format', 'enum', 'enumNames', 'oneOf'],
  number: [...LABELS, 'minimum', 'maximum'],
  integer: [...LABELS, 'minimum', 'maximum'],
  boolean: LABELS,
  array: [...LABELS, 'minItems', 'maxItems', 'items'],
};
const FORMATS: readonly unknown[] = ['email', 'uri', 'date', 'date-time'];

const forms = new WeakMap<object, FormSchema>();

/** A schema as the flat form that elicitation allows. What a form cannot state is still enforced on the answer. */
export class FormSchema {
  /** Whether the form has a multiple choice, which clients before 2025-11-25 cannot show. */
  readonly isRich: boolean;
  private readonly fields: [string, JsonObject][];
  private readonly described = new Map<Revision, JsonSchema>();

  private constructor(private readonly input: InputSchema) {
    const properties = Object.entries(input.properties);
    this.fields = properties.map(([name, schema]) => [name, toFormField(name, schema)]);
    this.isRich = this.fields.some(([, field]) => field.type === 'array');
  }

  static from(source: SchemaSource): FormSchema {
    let form = forms.get(source);
    if (!form) {
      const isHandWritten = isJsonObject(source) && !('~standard' in source);
      forms.set(
        source,
        (form = new FormSchema(
          InputSchema.from(isHandWritten ? { ...source, additionalProperties: false } : source),
        )),
      );
    }
    return form;
  }

  describe(revision: Revision): JsonSchema {
    if (!this.described.has(revision)) this.described.set(revision, this.write(revision));
    return this.described.get(revision)!;
  }

  private write(revision: Revision): JsonSchema {
    const { required } = this.input.jsonSchema;
    const fields = this.fields.map(([name, field]) => [
      name,
      revision.richForms ? field : withLegacyTitles(field),
    ]);
    return {
      type: 'object',
      properties: Object.fromEntries(fields),
      ...(required !== undefined && { required }),
    };
  }

  async parse(content: unknown): Promise<{ value: unknown; problem?: string }> {
    const given = isJsonObject(content) ? { ...content } : content;
    // A form sends the fields that the user left empty.
    for (const [name, field] of isJsonObject(given) ? this.fields : []) {
      const answers = given as JsonObject;
      const isRequired = (this.input.jsonSchema.required as string[] | undefined)?.includes(name);
      if (
        answers[name] === '' &&
        !isRequired &&
        (field.format ?? field.enum ?? field.oneOf ?? field.minLength)
      )
        delete answers[name];
    }
    const input = this.input.convert(given, FROM_TEXT);
    const value = await this.input.build(input);
    return {
      value,
      problem: input.issues.list.length > 0 ? input.issues.describe('the answer') : undefined,
    };
  }
}

function toFormField(name: string, given: JsonObject): JsonObject {
  const branches = (Array.isArray(given.anyOf) ? (given.anyOf as JsonObject[]) : []).filter(
    ({ type }) => type !== 'null',
  );
  const schema = branches.length === 1 ? { ...branches[0], ...given } : { ...given };
  if (branches.length > 1 && branches.every((branch) => typeof branch.const === 'string')) {
    Object.assign(schema, {
      type: 'string',
      oneOf: branches.map(titledChoice),
    });
  }
  if (typeof schema.const === 'string') schema.enum = [schema.const];
  if (!FORMATS.includes(schema.format)) delete schema.format;
  const items = isJsonObject(schema.items) ? schema.items : {};
  const titled = ((items.anyOf ?? items.oneOf) as JsonObject[] | undefined)?.map(titledChoice);
  if (schema.type !== 'string' && Array.isArray(schema.enum))
    schema.description = [schema.description, `One of ${schema.enum.join(', ')}.`].filter(Boolean).join(' ');
  schema.items = titled ? { anyOf: titled } : { type: 'string', enum: items.enum };
  const keywords = KEYWORDS[String(schema.type)];
  if (!keywords || (schema.type === 'array' && !titled && !(items.type === 'string' && items.enum))) {
    throw new DefinitionError(
      `A form cannot show "${name}": its fields are strings, numbers, booleans, enums and arrays of a string enum`,
    );
  }
  return Object.fromEntries(
    Object.entries(schema).filter(([keyword, value]) => keywords.includes(keyword) && value !== null),
  );
}

function titledChoice(choice: JsonObject): JsonObject {
  return { const: choice.const, title: choice.title ?? choice.const };
}

function withLegacyTitles({ oneOf, ...field }: JsonObject): JsonObject {
  const choices = oneOf as { const: string; title: string }[] | undefined;
  return choices
    ? { ...field, enum: choices.map((choice) => choice.const), enumNames: choices.map(({ title }) => title) }
    : field;
}
