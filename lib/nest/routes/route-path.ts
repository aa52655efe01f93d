type Token = string | Variable | Token[];

interface Variable {
  readonly name: string;
  readonly isWildcard: boolean;
}

/** An escape, a variable with Fastify's pattern and `?`, a wildcard, a brace, or any other character. */
const TOKEN =
  /\\(.)|:(:)|(\/?):(?:"([^"]+)"|([\p{ID_Continue}$]+))(?:\((?:[^()]|\([^()]*\))*\))?(\??)|(?:\(\.\*\)|\*([\p{ID_Continue}$]*))|(.)/gu;

/** One of the patterns at which a route is served, such as `/api/orders/:id`. */
export class RoutePath {
  /** Whether each is required. */
  readonly variables = new Map<string, boolean>();
  /** Variables that share a segment, as in `:from-:to`, where a router may split the text elsewhere. */
  readonly sharesSegments: boolean;
  private readonly tokens: Token[] = [];

  constructor(readonly pattern: string) {
    const open = [this.tokens];
    for (const [text, escaped, colon, slash, quoted, plain, isOptional, wildcard, other] of pattern.matchAll(
      TOKEN,
    )) {
      const tokens = open.at(-1)!;
      const literal = escaped ?? colon ?? other;
      if (text === '{') open.push((tokens[tokens.length] = []));
      else if (text === '}') open.pop();
      else if (literal !== undefined) tokens.push(literal.charCodeAt(0) > 126 ? encodeURI(literal) : literal);
      else {
        const name = quoted ?? plain;
        const variable = { name: name ?? (wildcard || 'path'), isWildcard: name === undefined };
        this.variables.set(variable.name, open.length === 1 && !isOptional);
        tokens.push(isOptional ? [slash!, variable] : (slash ?? ''), ...(isOptional ? [] : [variable]));
      }
    }
    this.sharesSegments = /:[^/]*:/.test(pattern);
  }

  /** Whether it has a place for each of the values, and a value for each place. */
  fits(values: ReadonlyMap<string, string>): boolean {
    return (
      [...values.keys()].every((name) => this.variables.has(name)) &&
      [...this.variables].every(([name, isRequired]) => !isRequired || values.has(name))
    );
  }

  fill(values: ReadonlyMap<string, string>): string {
    const write = (token: Token): string => {
      if (typeof token === 'string') return token;
      if (Array.isArray(token))
        return token.every((inner) => !isVariable(inner) || values.has(inner.name))
          ? token.map(write).join('')
          : '';
      const value = values.get(token.name)!;
      return token.isWildcard
        ? value.split('/').map(encodeURIComponent).join('/')
        : encodeURIComponent(value);
    };
    return this.tokens.map(write).join('') || '/';
  }
}

function isVariable(token: Token): token is Variable {
  return typeof token === 'object' && !Array.isArray(token);
}
