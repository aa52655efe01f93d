import { LRUCache } from 'lru-cache';
import MiniSearch from 'minisearch';
import type { McpDefinition } from '../../options/module-options.js';
import type { JsonObject } from '../../utils/json.js';
import { termOf, weightOf, wordsOf } from './search-terms.js';

const BOOSTS = { name: 1.1, description: 1, details: 0.5 };
const LONGEST_QUERY = 32;
const BM25 = { k: 1.2, b: 0.4, d: 0.5 };
/** Words that begin alike, such as finance and financial, count for a part. */
const [SHORTEST_PREFIX, STEM_LENGTH, RELATED_WEIGHT] = [3, 4, 0.4];
const MOST_PICKS = 50;

interface Hits {
  readonly ids: Uint32Array;
  readonly weights: Float32Array;
}

/** The names, descriptions and choices in a schema. */
function textOf(schema: unknown): string {
  if (typeof schema !== 'object' || schema === null) return '';
  const { description, properties = {}, items, enum: choices, anyOf } = schema as JsonObject;
  const fields = Object.entries(properties as JsonObject).flatMap(([name, child]) => [name, textOf(child)]);
  return [description, choices, ...fields, ...[items, anyOf].flat().map(textOf)].flat().join(' ');
}

/** Ranks the tools of one catalog. */
export class ToolIndex {
  private readonly index = new MiniSearch({
    fields: Object.keys(BOOSTS),
    tokenize: wordsOf,
    processTerm: termOf,
  });

  private readonly hits = new LRUCache<string, Hits>({
    maxSize: 2 ** 22,
    sizeCalculation: ({ ids }, key) => 400 + 2 * key.length + 8 * ids.length,
  });
  private readonly idsByName: ReadonlyMap<string, number>;

  /** `entries` are the tools as a list carries them. */
  constructor(
    readonly tools: readonly McpDefinition[],
    entries: readonly (JsonObject | undefined)[],
  ) {
    this.idsByName = new Map(tools.map(({ name }, id) => [name, id]));
    this.index.addAll(
      tools.map(({ name, title = '', description, tags }, id) => ({
        id,
        name: `${name} ${title}`,

        description,
        details: `${tags.join(' ')} ${textOf(entries[id]?.inputSchema)}`,
      })),
    );
  }

  /** The best first. With `isLoose`, a word may be misspelt. */
  *search(query: string, isLoose: boolean): Generator<McpDefinition> {
    const scores = new Float32Array(this.tools.length);
    const terms = [...new Set(wordsOf(query).flatMap((word) => termOf(word) ?? []))].slice(0, LONGEST_QUERY);
    for (const term of terms) {
      const { ids, weights } = this.hitsOf(term, isLoose);
      const weight = weightOf(term);
      for (let at = 0; at < ids.length; at++) scores[ids[at]!]! += weights[at]! * weight;
    }
    const named = this.idsByName.get(query.trim());
    if (named !== undefined) scores[named] = Infinity;
    // Few are wanted, so the next best is picked each time, until so many are hidden that sorting costs less.
    for (let count = 0; count < MOST_PICKS; count++) {
      let best = 0;
      for (let id = 1; id < scores.length; id++) if (scores[id]! > scores[best]!) best = id;
      if (!scores[best]) return;
      scores[best] = 0;
      yield this.tools[best]!;
    }
    const rest = [...scores.keys()].filter((id) => scores[id]! > 0);
    for (const id of rest.toSorted((a, b) => scores[b]! - scores[a]!)) yield this.tools[id]!;
  }

  /** The library scores one term at a time, and once: it makes an object for each hit, which a common word makes dear. */
  private hitsOf(term: string, isLoose: boolean): Hits {
    const key = `${isLoose} ${term}`;
    let hits = this.hits.get(key);
    if (!hits) {
      const options = {
        tokenize: (text: string) => [text],
        processTerm: (text: string) => text,
        boost: BOOSTS,
        bm25: BM25,
        weights: { prefix: 0.8, fuzzy: 0.45 },
      };
      const related =
        term.length >= SHORTEST_PREFIX || isLoose
          ? this.index.search(term.slice(0, STEM_LENGTH), { ...options, prefix: true, fuzzy: isLoose && 0.3 })
          : [];
      const found = [
        ...this.index.search(term, { ...options, fuzzy: isLoose && 0.3, maxFuzzy: 2 }),
        ...related.map(({ id, score }) => ({ id: id as number, score: score * RELATED_WEIGHT })),
      ];
      this.hits.set(
        key,
        (hits = {
          ids: Uint32Array.from(found, ({ id }) => id as number),
          weights: Float32Array.from(found, ({ score }) => score),
        }),
      );
    }
    return hits;
  }
}
