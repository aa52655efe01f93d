import type { Observable } from 'rxjs';

/** The origins that a view may use. Hosts block all others. */
export interface McpViewCsp {
  /** For `fetch` and WebSockets. */
  connectDomains?: readonly string[];
  /** For scripts, styles, images, fonts and media. */
  resourceDomains?: readonly string[];
  /** For frames inside the view. */
  frameDomains?: readonly string[];
  /** For `<base href>`. */
  baseUriDomains?: readonly string[];
}

/** The options of `@McpView`. Give `html` or `file`. */
export interface McpViewOptions {
  /** The whole document. */
  html?: string;
  /** The path of the document, from the working directory, or its `file:` URL. It is read at boot. */
  file?: string | URL;
  /** The page on a development server such as Vite's, which then takes the place of `html` and `file`. Not in production. */
  devUrl?: string;
  /** Default: no other origin. */
  csp?: McpViewCsp;
  /** What the view asks the browser for. */
  permissions?: readonly ('camera' | 'microphone' | 'geolocation' | 'clipboardWrite')[];
  /** Whether the host should draw a border and a background. */
  prefersBorder?: boolean;
  /** For a stable origin. Give the endpoint's public URL to have each host's own form of it; anything else is sent as it is. */
  domain?: string;
}

/** A value as JSON carries it. */
export type Sent<Value> = Value extends { toJSON(): infer Json }
  ? Json
  : Value extends bigint
    ? string
    : Value extends readonly (infer Item)[] | ReadonlySet<infer Item>
      ? Sent<Item>[]
      : Value extends object
        ? { [Key in keyof Value as Value[Key] extends Function ? never : Key]: Sent<Value[Key]> }
        : Value;

/** An object as it is, and anything else under `result`. */
export type Structured<Json> = [Json] extends [readonly unknown[]]
  ? { result: Json }
  : [Json] extends [object]
    ? Json
    : { result: Json };

/** The structured content that a view gets from a method, as in `McpViewResult<CarTools['showCars']>`. */
export type McpViewResult<Method extends (...args: never[]) => unknown> = Structured<
  Sent<Awaited<ReturnType<Method>> extends Observable<infer Last> ? Last : Awaited<ReturnType<Method>>>
>;

const LISTS = {
  options: ['html', 'file', 'devUrl', 'csp', 'permissions', 'prefersBorder', 'domain'],
  csp: ['connectDomains', 'resourceDomains', 'frameDomains', 'baseUriDomains'],
  permissions: ['camera', 'microphone', 'geolocation', 'clipboardWrite'],
};
const ORIGIN = /^(https?|wss?):\/\/((\*\.)?[a-z\d-]+(\.[a-z\d-]+)*|\[[\da-f:]+\])(:\d+)?\/?$/i;

export function problemsOf(options: McpViewOptions): string[] {
  const { html, file, devUrl, csp = {}, permissions = [], prefersBorder = false, domain = '' } = options;
  const problems: string[] = [];
  const given = { options: Object.keys(options), csp: Object.keys(csp), permissions: [permissions].flat() };
  for (const [list, known] of Object.entries(LISTS))
    for (const name of given[list as keyof typeof LISTS])
      if (!known.includes(name))
        problems.push(`${JSON.stringify(name)} is none of its ${list}: ${known.join(', ')}`);
  for (const [name, origins = []] of Object.entries(csp) as [string, unknown][]) {
    if (!Array.isArray(origins)) problems.push(`csp.${name} must be an array`);
    else
      for (const origin of origins.filter((entry) => !ORIGIN.test(String(entry))))
        problems.push(
          `csp.${name}: ${JSON.stringify(origin)} is no origin; write it as https://cdn.example.com or https://*.example.com`,
        );
  }
  if (typeof prefersBorder !== 'boolean' || typeof domain !== 'string')
    problems.push('prefersBorder must be a boolean, and domain a string');
  if (html === undefined ? !file && !devUrl : file) problems.push('give either html or file');
  if (devUrl && !/^https?:\/\//.test(devUrl))
    problems.push('devUrl must be a URL, such as http://localhost:5173');
  if (devUrl && process.env.NODE_ENV === 'production')
    problems.push('devUrl is for development; leave it out in production, and give the built file');
  return problems;
}
