/** Lookaround, backreferences, named groups and the like, which many schema consumers cannot compile. */
const UNPORTABLE_SYNTAX = /\(\?[^:]|\\[1-9bBkpPu]/;

/** JSON Schema wants Unicode mode, which refuses needless escapes such as `\-`. People write those. */
export function compilePattern(source: string): RegExp {
  try {
    return new RegExp(source, 'u');
  } catch {
    return new RegExp(source);
  }
}

export function isPortable(source: string): boolean {
  return !UNPORTABLE_SYNTAX.test(source) && compilePattern(source).unicode;
}
