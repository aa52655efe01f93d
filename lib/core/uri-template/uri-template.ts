import { invalidParams } from '../../protocol/protocol-errors.js';
import { getOwn, type JsonObject, quote, setOwn } from '../../utils/json.js';
import { type ParsedTemplate, parseTemplate, type Part, type Variable } from './parse-template.js';

/** Matches URIs against an RFC 6570 template, in time linear in the URI's length. */
export class UriTemplate {
  /** The literal text that every match starts with. */
  readonly prefix: string;
  /** Two templates with the same outline match the same URIs. */
  readonly outline: string;
  /** Of two templates that match, the more specific one is meant. */
  readonly specificity: number;
  readonly variables: readonly (Variable & { readonly isOptional: boolean })[];
  private readonly parsed: ParsedTemplate;

  constructor(text: string) {
    const { parts, query, fixedQuery } = (this.parsed = parseTemplate(text));
    const literals = [...parts.filter((part) => !part.variable).map((part) => part.lead), ...fixedQuery];
    const spanning = parts.filter((part) => part.variable && !part.stops.includes('/'));
    this.prefix = parts[0]!.lead;
    this.outline =
      parts
        .map(({ lead, variable, stops }) => lead + (variable ? (stops.includes('/') ? '{}' : '{+}') : ''))
        .join('') + fixedQuery.toSorted().join('&');
    this.specificity = literals.join('').length - spanning.length / (parts.length + 1);
    this.variables = [
      ...parts.flatMap(({ variable, isOptional }) => (variable ? [{ ...variable, isOptional }] : [])),
      ...query.map((variable) => ({ ...variable, isOptional: true })),
    ];
  }

  /** The decoded variables, or `undefined` if the URI is not one of this template's. */
  match(uri: string): JsonObject | undefined {
    if (!uri.startsWith(this.prefix)) return undefined;
    const { parts, query, fixedQuery } = this.parsed;
    const mark = query.length > 0 ? uri.indexOf('?') : -1;
    const pairs =
      mark < 0
        ? []
        : uri
            .slice(mark + 1)
            .split('&')
            .filter(Boolean);
    if (!fixedQuery.every((pair) => pairs.includes(pair))) return undefined;
    const texts = splitAlong(parts, mark < 0 ? uri : uri.slice(0, mark));
    if (!texts) return undefined;

    const values: JsonObject = {};
    for (const [index, { variable, separator }] of parts.entries()) {
      const text = texts[index];
      if (!variable || text === undefined) continue;
      setOwn(
        values,
        variable.name,
        variable.isExploded
          ? text.split(separator).map((item) => decodeInPath(item, variable))
          : decodeInPath(text, variable),
      );
    }
    for (const pair of pairs) if (!fixedQuery.includes(pair)) readPair(pair, query, values);
    return values;
  }
}

/** The text of each variable. It first works out, from the end, where each part can start, so it never backtracks. */
function splitAlong(parts: readonly Part[], path: string): (string | undefined)[] | undefined {
  const last = parts.at(-1)!;
  if (!last.variable && !path.endsWith(last.lead)) return undefined;
  const width = path.length + 1;
  // For each part and position: where the part ends if it starts there and all the rest matches, plus one.
  const ends = new Uint16Array((parts.length + 1) * width);
  ends[ends.length - 1] = width;
  for (let index = parts.length - 1; index >= 0; index--) {
    const { lead, variable, stops, isOptional } = parts[index]!;
    const row = index * width;
    const next = row + width;
    let best = 0;
    let bestFeedsNext = false;
    for (let at = path.length; at >= 0; at--) {
      const start = at - lead.length;
      let end = ends[next + at] ? at + 1 : 0;
      if (variable) {
        // The longest value wins, unless it would starve an optional variable after it.
        const feedsNext = ends[next + at + 1]! > at + 2;
        if (at === path.length || stops.includes(path[at]!)) [best, bestFeedsNext] = [0, false];
        else if (ends[next + at + 1] && (!best || (feedsNext && !bestFeedsNext)))
          [best, bestFeedsNext] = [at + 2, feedsNext];
        end = best;
      }
      if (end && start >= 0 && path.startsWith(lead, start)) ends[row + start] = end;
      if (isOptional && !ends[row + at] && ends[next + at]) ends[row + at] = at + 1;
    }
  }
  if (!ends[0]) return undefined;
  let position = 0;
  return parts.map(({ lead }, index) => {
    const start = position;
    position = ends[index * width + start]! - 1;
    return position === start ? undefined : path.slice(start + lead.length, position);
  });
}

function readPair(pair: string, query: readonly Variable[], values: JsonObject): void {
  const mark = pair.includes('=') ? pair.indexOf('=') : pair.length;
  const name = pair.slice(0, mark);
  const variable = query.find((candidate) => candidate.name === name);
  if (!variable)
    throw invalidParams(
      `Unknown query parameter ${quote(name)}; the valid ones are ${query.map((known) => known.name).join(', ')}`,
    );
  const value = decode(pair.slice(mark + 1), variable);
  const earlier = getOwn(values, name) as string[] | undefined;
  if (earlier === undefined) setOwn(values, name, variable.isExploded ? [value] : value);
  else if (variable.isExploded) earlier.push(value);
  else throw invalidParams(`The query parameter "${name}" is given twice`);
}

function decode(text: string, { name, maxLength }: Variable): string {
  let value: string;
  try {
    value = decodeURIComponent(text);
  } catch {
    throw invalidParams(`The URI has a bad percent escape in "${name}"`);
  }

  if (value.length > maxLength && [...value].length > maxLength)
    throw invalidParams(`"${name}" is longer than ${maxLength} characters`);
  return value;
}

function decodeInPath(text: string, variable: Variable): string {
  const value = decode(text, variable);
  if (/(^|[/\\])\.\.([/\\]|$)/.test(value))
    throw invalidParams(`The URI has a ".." segment in "${variable.name}"`);
  return value;
}
