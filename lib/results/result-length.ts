import type { Revision } from '../protocol/revisions.js';
import type { McpResult } from '../protocol/wire-types.js';
import { randomId } from '../utils/digest.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import type { OutputSchema } from './output-schema.js';
import { toolError } from './tool-results.js';

/** A shorter text is more likely an id or a date than prose, and half of one would mislead. */
const SHORTEST_CUT = 60;
const MOST_NOTES = 5;
const STRINGS_AND_LONG_INTEGERS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?[\d.]{16,}(?:e[+-]?\d+)?/gi;
/** Stands before the digits of a number that parsing would round. */
const MARK = randomId().slice(0, 8);
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g');

const sizeOf = (value: unknown): number => JSON.stringify(value).length;

function slice(text: string, length: number): string {
  return `${text.slice(0, Math.max(length - 1, 0)).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Cuts JSON from the end of its largest parts, and keeps the items of a list whole where it can. */
class JsonCutter {
  readonly notes: string[] = [];

  fit(value: unknown, room: number, path: string): unknown {
    if (sizeOf(value) <= room) return value;
    if (Array.isArray(value)) return this.fitList(value, room, path);
    if (isJsonObject(value)) return this.fitObject(value, room, path);
    if (typeof value !== 'string' || (path && value.length < SHORTEST_CUT)) return value;
    let text = slice(value, room - 2);
    // Escapes make the JSON longer than the text.
    while (sizeOf(text) > room && text.length > 1)
      text = slice(text, Math.min(text.length - 1, Math.floor((text.length * room) / sizeOf(text))));
    this.notes.push(`${path || 'the text'} has ${text.length - 1} of ${value.length} characters`);
    return text;
  }

  private fitList(items: unknown[], room: number, path: string): unknown[] {
    let [count, used] = [0, 1];
    while ((used += sizeOf(items[count]) + 1) <= room) count++;
    const first =
      count > 0
        ? []
        : [this.fit(items[0], room - 2, `${path}[0]`)].filter((item) => sizeOf(item) <= room - 2);
    const kept = [...items.slice(0, count), ...first];
    if (kept.length < items.length)
      this.notes.unshift(`${path || 'the list'} has ${kept.length} of ${items.length} items`);
    return kept;
  }

  /** The small fields stay whole, and the large ones share what is left. */
  private fitObject(object: JsonObject, room: number, path: string): JsonObject {
    const fields = Object.entries(object).map(([key, value]) => ({
      key,
      value,
      size: sizeOf(value),
      label: sizeOf(key) + 2,
    }));
    const kept = new Map<string, unknown>();
    let left = room - 1;
    for (const [index, { key, value, size, label }] of fields.toSorted((a, b) => a.size - b.size).entries()) {
      const share = Math.min(Math.max(left / (fields.length - index), 2 * SHORTEST_CUT), left) - label;
      const mark = this.notes.length;
      const fitted =
        size <= share ? value : this.fit(value, Math.floor(share), path ? `${path}.${key}` : key);
      if (sizeOf(fitted) + label > left) this.notes.length = mark;
      else {
        kept.set(key, fitted);
        left -= sizeOf(fitted) + label;
      }
    }
    if (kept.size < fields.length)
      this.notes.unshift(`${path || 'the object'} has ${kept.size} of ${fields.length} fields`);
    return Object.fromEntries(fields.flatMap(({ key }) => (kept.has(key) ? [[key, kept.get(key)]] : [])));
  }
}

function cutText(text: string, room: number, notes: string[]): string {
  if (text.length <= room) return text;
  try {
    const value: unknown = JSON.parse(
      text.replace(STRINGS_AND_LONG_INTEGERS, (token) => (token[0] === '"' ? token : `"${MARK}${token}"`)),
    );
    const cutter = new JsonCutter();
    const json = JSON.stringify(cutter.fit(value, room, '')).replace(MARKED, '$1');
    notes.push(...cutter.notes);
    return json;
  } catch {
    const cut = slice(text, room);
    notes.push(`the text has ${cut.length - 1} of ${text.length} characters`);
    return cut;
  }
}

/** The result with at most `limit` characters in its text blocks, and then a block that says what is missing. */
export async function withinLength(
  result: McpResult,
  limit: number,
  output: OutputSchema | undefined,
  revision: Revision,
): Promise<McpResult> {
  const notes: string[] = [];
  let room = limit;
  const content = result.content!.flatMap<JsonObject>((block) => {
    if (typeof block.text !== 'string') return block;
    const text = cutText(block.text, room, notes);
    room -= text.length;
    return room < 0 ? [] : { ...block, text };
  });
  let { structuredContent } = result;
  const json = JSON.stringify(structuredContent) as string | undefined;
  if (json !== undefined && json.length > limit) {
    const isWrapped = !!output && output.jsonSchema.type !== 'object' && !revision.anyStructuredRoot;
    const parsed = JSON.parse(json) as JsonObject;
    const cut: unknown = JSON.parse(
      cutText(JSON.stringify(isWrapped ? parsed.result : parsed), limit, notes),
    );
    if (output && (await output.project(cut)).issues.list.length > 0)
      return toolError(
        `The call was served, but its result is longer than ${limit} characters and cannot be cut. Ask for less.`,
      );
    structuredContent = isWrapped ? { result: cut } : cut;
  }
  const said = [...new Set(notes)]
    .slice(0, MOST_NOTES)
    .map((note) => (note.length > 200 ? slice(note, 200) : note));
  if (said.length > 0)
    content.push({
      type: 'text',
      text: `This result was cut to ${limit} characters: ${said.join('; ')}. Ask for less to see the rest.`,
    });
  return { ...result, content, structuredContent };
}
