import { LRUCache } from 'lru-cache';
import Negotiator from 'negotiator';

export interface Acceptance {
  readonly json: boolean;
  readonly stream: boolean;
}

const known = new LRUCache<string, Acceptance>({ max: 100 });

export function acceptanceOf(accept: string | undefined): Acceptance {
  const header = accept || '*/*';
  let acceptance = known.get(header);
  if (!acceptance) {
    const types = new Negotiator({
      headers: { accept: header.replace(/;\s*charset=[^,;]*/gi, '') },
    }).mediaTypes(['application/json', 'text/event-stream']);
    known.set(
      header,
      (acceptance = {
        json: types.includes('application/json'),
        stream: types.includes('text/event-stream'),
      }),
    );
  }
  return acceptance;
}
