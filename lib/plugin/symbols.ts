import ts from 'typescript';

/** Files of this package, as source or as declarations. */
const OWN_FILE =
  /\/(?:lib|dist\/(?:esm|cjs))\/(decorators\/\w+\.decorators|context\/[\w/-]+|results\/content)(?:\.d)?\.ts$/;

export function resolveSymbol(checker: ts.TypeChecker, node: ts.Node): ts.Symbol | undefined {
  const symbol = checker.getSymbolAtLocation(node);
  return symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

export function isOwn(symbol: ts.Symbol | undefined): boolean {
  return OWN_FILE.test(symbol?.declarations?.[0]?.getSourceFile().fileName ?? '');
}

export interface AppliedDecorator {
  readonly name: string;
  readonly symbol: ts.Symbol | undefined;
  readonly args: readonly ts.Expression[];
}

export function decoratorsOf(checker: ts.TypeChecker, node: ts.HasDecorators): AppliedDecorator[] {
  return (ts.getDecorators(node) ?? []).map(({ expression }) => {
    const call = ts.isCallExpression(expression) ? expression : undefined;
    const symbol = resolveSymbol(checker, call?.expression ?? expression);
    return { name: symbol?.name ?? '', symbol, args: call?.arguments ?? [] };
  });
}

/** Whether the decorator's options have this key, or may have it. */
export function mayHaveOption(checker: ts.TypeChecker, { args }: AppliedDecorator, key: string): boolean {
  return args.some(
    (argument) => !ts.isStringLiteralLike(argument) && checker.getTypeAtLocation(argument).getProperty(key),
  );
}

export function describeSymbol(checker: ts.TypeChecker, symbol: ts.Symbol | undefined): string | undefined {
  return (
    ts
      .displayPartsToString(symbol?.getDocumentationComment(checker))
      .replaceAll('\r\n', '\n')
      .trim()
      .replace(/^- /, '') || undefined
  );
}

/** A type that JSON cannot carry, or that the compiled code cannot reach. */
export class UnfitType extends Error {}
