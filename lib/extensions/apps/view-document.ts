import { Parser } from 'htmlparser2';
import type { McpViewCsp } from './view-options.js';

interface Reference {
  readonly url: string;
  readonly list: keyof McpViewCsp;
  /** Whether the view is blank without it. */
  readonly isCode: boolean;
}

const IN_STYLE = /(?:url\(\s*|@import\s+(?=["']))["']?([^"')\s]+)/g;
const IN_SCRIPT =
  /\b(?:(from|import)\s*\(?|(?:fetch|WebSocket|EventSource)\s*\()\s*["'`]((?:https?|wss?):\/\/[^"'`\s$]+)/g;
const LOADING_LINK = /\b(stylesheet|(module)?preload)\b/i;

export const isHtmlDocument = (text: string): boolean =>
  /^\s*(<!--.*?-->\s*)*<(!doctype html|html)[\s>]/is.test(text);

/** What the document names. A URL that a script puts together cannot be seen. */
function referencesOf(html: string): Reference[] {
  const found: Reference[] = [];
  const add = (url: string | undefined, list: Reference['list'], isCode = false): void => {
    if (url?.trim() && !/^\s*(data:|blob:|about:|#|%23)/i.test(url))
      found.push({ url: url.trim(), list, isCode });
  };
  const readStyle = (css = ''): void =>
    [...css.matchAll(IN_STYLE)].forEach(([, url]) => add(url, 'resourceDomains'));
  let text = '';
  new Parser({
    onopentag(tag, { src, href, rel = '', poster, srcset = '', style }) {
      text = '';
      add(src, tag === 'iframe' ? 'frameDomains' : 'resourceDomains', tag === 'script');
      if (tag === 'base') add(href, 'baseUriDomains');
      if (tag === 'link' && LOADING_LINK.test(rel)) add(href, 'resourceDomains', true);
      for (const url of [poster, ...(srcset.match(/https?:\/\/[^\s,]+/g) ?? [])]) add(url, 'resourceDomains');
      readStyle(style);
    },
    ontext: (part) => void (text += part),
    onclosetag(tag) {
      if (tag === 'style') readStyle(text);
      if (tag === 'script')
        for (const [, isImport, url] of text.matchAll(IN_SCRIPT))
          add(url, isImport ? 'resourceDomains' : 'connectDomains');
    },
  }).end(html);
  return found;
}

function allows(entry: string, { protocol, host }: URL): boolean {
  const allowed = new URL(entry.replace('*.', ''));
  return (
    allowed.protocol === protocol &&
    (entry.includes('*.') ? host.endsWith(`.${allowed.host}`) : host === allowed.host)
  );
}

/** What a host will not load. It gets the one document, so there is nothing for a relative URL to find. */
export function checkReferences(html: string, csp: McpViewCsp): { errors: string[]; warnings: string[] } {
  const [errors, warnings] = [new Set<string>(), new Set<string>()];
  const references = referencesOf(html);
  const base = references.find(({ list, url }) => list === 'baseUriDomains' && URL.canParse(url))?.url;
  for (const { url, list, isCode } of references) {
    const absolute = url.replace(/^\/\//, 'https://');
    if (!URL.canParse(absolute, base)) {
      (isCode ? errors : warnings).add(
        `it loads ${url}, which a host cannot find; build the view into one file, or give a whole URL`,
      );
      continue;
    }
    const target = new URL(absolute, base);
    if (!csp[list]?.some((entry) => allows(entry, target)))
      warnings.add(`it loads from ${target.origin}, which hosts block; add that to csp.${list}`);
  }
  return { errors: [...errors], warnings: [...warnings] };
}
