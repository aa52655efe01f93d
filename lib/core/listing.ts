import type { Revision } from '../protocol/revisions.js';
import { publishedOutputSchema } from '../results/tool-results.js';
import { isJsonObject, type JsonObject, mapValues } from '../utils/json.js';
import type { Definition, PromptDefinition } from './definition.js';

/** A definition as a list carries it, with only the fields that the revision knows. */
export function listingOf(definition: Definition, revision: Revision): JsonObject {
  const { name, title, description, meta } = definition.info;
  const common = {
    name,
    title: revision.titles ? title : undefined,
    description,
    icons: revision.icons ? definition.options.icons : undefined,
    _meta: revision.titles ? meta : undefined,
  };
  switch (definition.kind) {
    case 'tool': {
      const { output, options, invoker } = definition;
      // 2025-03-26 has a title only among the annotations.
      const annotations = title && !revision.titles ? { title, ...options.annotations } : options.annotations;
      return {
        ...common,
        inputSchema: withObjectProperties(invoker.input.published, revision),
        outputSchema:
          output && revision.structuredOutput
            ? withObjectProperties(publishedOutputSchema(output.jsonSchema, revision), revision)
            : undefined,
        annotations: revision.toolAnnotations ? annotations : undefined,
      };
    }
    case 'prompt':
      return { ...common, arguments: argumentsOf(definition, revision) };
    case 'resource': {
      const { mimeType, size, annotations } = definition.options;
      return { uri: definition.key, ...common, mimeType, size, annotations };
    }
    case 'resourceTemplate': {
      const { uriTemplate, mimeType, annotations } = definition.options;
      return { uriTemplate, ...common, mimeType, annotations };
    }
  }
}

/** Before 2026-07-28 a property's schema must be an object, and a client that meets `true` drops the whole list. */
function withObjectProperties(schema: JsonObject, revision: Revision): JsonObject {
  if (revision.anyStructuredRoot || !isJsonObject(schema.properties)) return schema;
  const properties = mapValues(
    schema.properties,
    (property) => (typeof property === 'boolean' ? (property ? {} : { not: {} }) : property),
    null,
  );
  return { ...schema, properties };
}

function argumentsOf({ invoker }: PromptDefinition, revision: Revision): JsonObject[] {
  const { properties = {}, required = [] } = invoker.input.jsonSchema;
  return Object.entries(properties as Record<string, JsonObject>).map(([name, { title, description }]) => ({
    name,
    title: revision.titles ? title : undefined,
    description,
    required: (required as string[]).includes(name),
  }));
}
