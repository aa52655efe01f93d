import type { Exchange } from '../../context/exchange.js';
import { invalidRequest } from '../../protocol/protocol-errors.js';
import { getOwn } from '../../utils/json.js';

const FLAGS: Readonly<Record<string, boolean>> = { '': true, true: true, 1: true, false: false, 0: false };

/** Reads `?toolsets=a,b` and `?readonly=true`. `undefined` if the URL narrows nothing. */
export function selectionOf(url: string): Exchange['isSelected'] {
  const mark = url.indexOf('?');
  if (mark < 0) return undefined;
  const pairs = [...new URLSearchParams(url.slice(mark))].map((pair) =>
    pair.map((text) => text.trim().toLowerCase()),
  );
  const valuesOf = (wanted: string): string[] =>
    pairs.flatMap(([name, value]) => (name!.replace(/\[\]$|[-_]/g, '') === wanted ? value! : []));
  const toolsets = new Set(
    [...valuesOf('toolsets'), ...valuesOf('toolset')]
      .flatMap((list) => list.split(',').map((name) => name.trim()))
      .filter(Boolean),
  );
  const flags = valuesOf('readonly').map((value) => getOwn(FLAGS, value));
  if (flags.includes(undefined))
    throw invalidRequest("In the endpoint's URL, readonly must be true or false");
  const isReadOnly = flags.includes(true);
  if (!isReadOnly && toolsets.size === 0) return undefined;
  return ({ tags, annotations }) =>
    (!isReadOnly || annotations?.readOnlyHint === true) &&
    (toolsets.size === 0 || tags.some((tag) => tag === '*' || toolsets.has(tag.toLowerCase())));
}
