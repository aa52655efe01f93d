import type { McpDefinition } from '../options/module-options.js';
import { DEFINITION_KINDS, type DefinitionKind } from '../protocol/wire-types.js';
import { DefinitionError } from '../utils/definition-errors.js';
import type { Definition, Definitions, TemplateDefinition } from './definition.js';

/** The definitions that one server serves. */
export class Catalog {
  private readonly byKey: { [Kind in DefinitionKind]: Map<string, Definitions[Kind]> } = {
    tool: new Map(),
    prompt: new Map(),
    resource: new Map(),
    resourceTemplate: new Map(),
  };
  private readonly byOutline = new Map<string, TemplateDefinition>();
  private sorted: Partial<Record<DefinitionKind, readonly Definition[]>> = {};
  private readonly infos = new WeakMap<readonly Definition[], readonly McpDefinition[]>();
  private byPrefix: Map<number, Map<string, TemplateDefinition[]>> | undefined;

  constructor(private readonly onChange: (kind: DefinitionKind) => void) {}

  get<Kind extends DefinitionKind>(kind: Kind, key: string): Definitions[Kind] | undefined {
    return this.byKey[kind].get(key);
  }

  /** Ordered by key, so that a cursor outlives changes and means the same on every instance. A change makes a new array. */
  list(kind: DefinitionKind): readonly Definition[] {
    return (this.sorted[kind] ??= [...this.byKey[kind].values()].toSorted((a, b) =>
      a.key < b.key ? -1 : 1,
    ));
  }

  infosOf(kind: DefinitionKind): readonly McpDefinition[] {
    const definitions = this.list(kind);
    if (!this.infos.has(definitions))
      this.infos.set(definitions, Object.freeze(definitions.map(({ info }) => info)));
    return this.infos.get(definitions)!;
  }

  add(definition: Definition): void {
    const { kind, key } = definition;
    const twin =
      this.get(kind, key) ??
      (kind === 'resourceTemplate' ? this.byOutline.get(definition.template.outline) : undefined);
    if (twin) {
      const { place } = twin.invoker;
      throw new DefinitionError(
        twin.key === key
          ? `the ${kind} "${key}" is already defined by ${place}; rename one, or provide the class in one module only`
          : `the template ${key} is ambiguous: it matches the same URIs as ${twin.key} of ${place}; change a literal part`,
      );
    }
    (this.byKey[kind] as Map<string, Definition>).set(key, definition);
    if (kind === 'resourceTemplate') this.byOutline.set(definition.template.outline, definition);
    this.changed(kind);
  }

  remove(kind: DefinitionKind, key: string): boolean {
    const definition = this.get(kind, key);
    if (!definition) return false;
    if (definition.kind === 'resourceTemplate') this.byOutline.delete(definition.template.outline);
    this.byKey[kind].delete(key);
    this.changed(kind);
    for (const other of DEFINITION_KINDS.flatMap((each) => [...this.byKey[each].values()] as Definition[]))
      if (other.guardedLike?.options === definition.info.options) this.remove(other.kind, other.key);
    return true;
  }

  /** The templates that may match the URI, the most specific first. */
  templatesFor(uri: string): TemplateDefinition[] {
    const candidates: TemplateDefinition[] = [];
    this.byPrefix ??= this.indexTemplates();
    for (const [length, templates] of this.byPrefix)
      candidates.push(...(templates.get(uri.slice(0, length)) ?? []));
    return candidates.toSorted(
      ({ template: a }, { template: b }) =>
        b.specificity - a.specificity || b.prefix.length - a.prefix.length,
    );
  }

  private indexTemplates(): Map<number, Map<string, TemplateDefinition[]>> {
    const index = new Map<number, Map<string, TemplateDefinition[]>>();
    for (const definition of this.list('resourceTemplate') as TemplateDefinition[]) {
      const { prefix } = definition.template;
      index.getOrInsert(prefix.length, new Map()).getOrInsert(prefix, []).push(definition);
    }
    return index;
  }

  private changed(kind: DefinitionKind): void {
    this.sorted[kind] = undefined;
    if (kind === 'resourceTemplate') this.byPrefix = undefined;
    this.onChange(kind);
  }
}
