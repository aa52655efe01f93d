import type { Settings } from '../../options/settings.js';
import { invalidParams } from '../../protocol/protocol-errors.js';
import type { Revision } from '../../protocol/revisions.js';
import type { DefinitionKind, MethodResult } from '../../protocol/wire-types.js';
import { isThenable } from '../../utils/maybe-promise.js';
import type { Access } from '../access.js';
import type { Catalog } from '../catalog.js';
import type { ClientRequest } from '../client-request.js';
import type { Definition } from '../definition.js';
import { listingOf } from '../listing.js';

const MEMBERS = {
  tool: 'tools',
  prompt: 'prompts',
  resource: 'resources',
  resourceTemplate: 'resourceTemplates',
} as const;

/** One list for one revision, as JSON text. */
interface Rendering {
  readonly entries: readonly string[];
  /** Unfiltered pages, by their first index. */
  readonly pages: Map<number, string>;
}

/** The four list methods. */
export class ListMethod {
  /** Keyed by the catalog's array, which a change replaces. */
  private readonly renderings = new WeakMap<readonly Definition[], Map<Revision, Rendering>>();

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly access: Access,
  ) {}

  async list(kind: DefinitionKind, { params, revision, exchange }: ClientRequest): Promise<MethodResult> {
    const { pageSize, cacheTtl } = this.settings;
    const definitions = this.catalog.list(kind);
    const { entries, pages } = this.render(definitions, revision);
    const start = startOf(kind, params.cursor, definitions);
    const isVisible = this.access.visibilityFor(exchange);
    const cache = { ttl: cacheTtl, scope: this.access.cacheScopeFor(exchange, !!isVisible) };
    const cached = isVisible ? undefined : pages.get(start);
    if (cached) return { members: cached, cache };

    const shown: string[] = [];
    let cursor = '';
    for (let index = start, last = start; index < definitions.length; index++) {
      const verdict = isVisible ? isVisible(definitions[index]!) : true;
      if (!(isThenable(verdict) ? await verdict : verdict)) continue;
      if (shown.length === pageSize) {
        cursor = `,"nextCursor":"${cursorAfter(kind, definitions[last]!.key)}"`;
        break;
      }
      shown.push(entries[(last = index)]!);
    }
    const members = `"${MEMBERS[kind]}":[${shown.join(',')}]${cursor}`;
    // A client can name any start, so only the regular pages are kept.
    if (!isVisible && start % pageSize === 0) pages.set(start, members);
    return { members, cache };
  }

  private render(definitions: readonly Definition[], revision: Revision): Rendering {
    const byRevision = this.renderings.get(definitions) ?? new Map<Revision, Rendering>();
    if (!byRevision.has(revision)) {
      const entries = definitions.map((definition) => JSON.stringify(listingOf(definition, revision)));
      this.renderings.set(definitions, byRevision.set(revision, { entries, pages: new Map() }));
    }
    return byRevision.get(revision)!;
  }
}

function cursorAfter(kind: DefinitionKind, key: string): string {
  return Buffer.from(`${kind} ${key}`).toString('base64url');
}

function startOf(kind: DefinitionKind, cursor: unknown, definitions: readonly Definition[]): number {
  // Some clients send an empty cursor for the first page, and we never issue one.
  if (cursor == null || cursor === '') return 0;
  const key =
    typeof cursor === 'string'
      ? Buffer.from(cursor, 'base64url')
          .toString()
          .slice(kind.length + 1)
      : '';
  if (cursorAfter(kind, key) !== cursor) throw invalidParams('Invalid cursor: start again without one');
  const index = definitions.findIndex((definition) => definition.key > key);
  return index < 0 ? definitions.length : index;
}
