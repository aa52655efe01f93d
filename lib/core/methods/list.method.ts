import type { Client } from '../../context/client.js';
import type { McpDefinition } from '../../options/module-options.js';
import { advertised } from '../../options/scopes.js';
import type { Settings } from '../../options/settings.js';
import { RawJson } from '../../protocol/encoding.js';
import { invalidParams } from '../../protocol/protocol-errors.js';
import { PROTOCOL_VERSIONS, type Revision, revisionOf } from '../../protocol/revisions.js';
import { normalizeUri } from '../../protocol/uri.js';
import { CACHE, type Cacheable, type DefinitionKind, type McpResult } from '../../protocol/wire-types.js';
import { toClientError } from '../../results/error-results.js';
import type { JsonObject } from '../../utils/json.js';
import { isThenable } from '../../utils/maybe-promise.js';
import type { Access } from '../access.js';
import type { Catalog } from '../catalog.js';
import type { ClientRequest } from '../client-request.js';
import type { Definition } from '../definition.js';
import { type Extensions, throughHooks } from '../extensions.js';
import { listingOf } from '../listing.js';

const FIELDS = {
  tool: 'tools',
  prompt: 'prompts',
  resource: 'resources',
  resourceTemplate: 'resourceTemplates',
} as const;

/** One list for one revision, as JSON text. */
interface Rendering {
  readonly entries: readonly string[];
  /** Unfiltered pages, by their first index. */
  readonly pages: Map<number, McpResult>;
}

/** The four list methods. */
export class ListMethod {
  /** Keyed by the catalog's array, which a change replaces. */
  private readonly renderings = new WeakMap<readonly Definition[], Map<Revision, Rendering>>();

  private readonly described = new WeakMap<Definition, Map<Revision, string>>();

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly extensions: Extensions,
  ) {}

  async list(kind: DefinitionKind, request: ClientRequest): Promise<Cacheable> {
    const { params, revision, exchange } = request;
    const { pageSize, cacheTtl } = this.settings;
    const definitions = this.catalog.list(kind);
    const { entries, pages } = this.render(definitions, revision);
    const lastKey = keyOfCursor(kind, params.cursor);
    const isVisible = this.access.listedFor(exchange);
    const hasHooks = this.extensions.around.onList.length > 0;
    const cache = { ttl: cacheTtl, scope: this.access.cacheScopeFor(exchange, !!isVisible || hasHooks) };
    if (hasHooks) return { ...(await this.pageThroughHooks(kind, request, lastKey)), [CACHE]: cache };
    const start =
      lastKey === undefined
        ? 0
        : indexAfter(
            definitions.map(({ key }) => key),
            lastKey,
          );
    let page = isVisible ? undefined : pages.get(start);
    if (!page) {
      const shown = await visibleIndexes(definitions, isVisible, start, pageSize + 1);
      const texts = shown.slice(0, pageSize).map((index) => entries[index]!);
      const nextCursor =
        shown.length > pageSize ? cursorAfter(kind, definitions[shown[pageSize - 1]!]!.key) : undefined;
      page = { [FIELDS[kind]]: new RawJson(`[${texts.join(',')}]`), nextCursor };
      // A client can name any start, so only the regular pages are kept.
      if (!isVisible && start % pageSize === 0) pages.set(start, page);
    }
    return { ...page, [CACHE]: cache };
  }

  async describe(
    { kind, name, uri, uriTemplate }: McpDefinition,
    client: Client | undefined,
  ): Promise<JsonObject | undefined> {
    const definition = this.catalog.get(kind, uriTemplate ?? (uri ? normalizeUri(uri) : name));
    if (!definition || (client && !(await (this.access.listedFor(client.exchange)?.(definition) ?? true))))
      return undefined;
    const revision = client?.revision ?? revisionOf(PROTOCOL_VERSIONS[0]!);
    const byRevision = this.described.getOrInsertComputed(definition, () => new Map());
    const entry = byRevision.getOrInsertComputed(revision, () => this.entryOf(definition, revision));
    return JSON.parse(entry) as JsonObject;
  }

  /** Hooks get the whole list, so that what they add or drop does not depend on the page. */
  private async pageThroughHooks(
    kind: DefinitionKind,
    request: ClientRequest,
    lastKey: string | undefined,
  ): Promise<McpResult> {
    const { revision, exchange, connection } = request;
    const definitions = this.catalog.list(kind);
    const { entries } = this.render(definitions, revision);
    const all = await throughHooks<JsonObject[]>(
      this.extensions.around.onList,
      (hooks, next) => hooks.onList!({ kind, connection }, next),
      async () =>
        (await visibleIndexes(definitions, this.access.listedFor(exchange), 0, Infinity)).map(
          (index) => JSON.parse(entries[index]!) as JsonObject,
        ),
    ).catch((error: unknown) => Promise.reject(toClientError(error, 'an onList hook')));
    const keys = all.map(({ uri, uriTemplate, name }) => String(uri ?? uriTemplate ?? name));
    const start = lastKey === undefined ? 0 : indexAfter(keys, lastKey);
    const end = start + this.settings.pageSize;
    return {
      [FIELDS[kind]]: all.slice(start, end),
      nextCursor: end < all.length ? cursorAfter(kind, keys[end - 1]!) : undefined,
    };
  }

  private entryOf(definition: Definition, revision: Revision): string {
    const entry = listingOf(definition, revision);
    const { auth } = this.settings;
    if (definition.kind !== 'tool' || !auth?.optional) return JSON.stringify(entry);
    const oauth = { type: 'oauth2', scopes: advertised(this.access.scopesFor(definition.options), auth) };
    const securitySchemes = definition.options.public ? [{ type: 'noauth' }, oauth] : [oauth];
    // Some clients keep only `_meta` of the fields that they do not know.
    return JSON.stringify({
      ...entry,
      securitySchemes,
      _meta: { ...(entry._meta as JsonObject), securitySchemes },
    });
  }

  private render(definitions: readonly Definition[], revision: Revision): Rendering {
    const byRevision = this.renderings.getOrInsertComputed(definitions, () => new Map());
    return byRevision.getOrInsertComputed(revision, () => ({
      entries: definitions.map((definition) => this.entryOf(definition, revision)),
      pages: new Map(),
    }));
  }
}

function cursorAfter(kind: DefinitionKind, key: string): string {
  return Buffer.from(`${kind} ${key}`).toString('base64url');
}

function keyOfCursor(kind: DefinitionKind, cursor: unknown): string | undefined {
  // Some clients send an empty cursor for the first page, and we never issue one.
  if (cursor == null || cursor === '') return undefined;
  const key =
    typeof cursor === 'string'
      ? Buffer.from(cursor, 'base64url')
          .toString()
          .slice(kind.length + 1)
      : '';
  if (cursorAfter(kind, key) !== cursor) throw invalidParams('Invalid cursor: start again without one');
  return key;
}

/** The entry that a cursor names may have been removed since. */
function indexAfter(keys: readonly string[], lastKey: string): number {
  const index = keys.includes(lastKey) ? keys.indexOf(lastKey) + 1 : keys.findIndex((key) => key > lastKey);
  return index < 0 ? keys.length : index;
}

async function visibleIndexes(
  definitions: readonly Definition[],
  isVisible: ReturnType<Access['visibilityFor']>,
  start: number,
  most: number,
): Promise<number[]> {
  const shown: number[] = [];
  for (let index = start; index < definitions.length && shown.length < most; index++) {
    const verdict = isVisible ? isVisible(definitions[index]!) : true;
    if (isThenable(verdict) ? await verdict : verdict) shown.push(index);
  }
  return shown;
}
