import ts from 'typescript';

const exportsByProgram = new WeakMap<ts.Program, Map<string, Set<ts.Symbol>>>();

export function resolveSymbol(checker: ts.TypeChecker, node: ts.Node): ts.Symbol | undefined {
  const symbol = checker.getSymbolAtLocation(node);
  return symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** Whether the symbol is one that the program gets from this package. */
export function isExportOf(packageName: string, program: ts.Program, symbol: ts.Symbol | undefined): boolean {
  const known = exportsByProgram.getOrInsertComputed(program, () => new Map());
  const symbols = known.getOrInsertComputed(packageName, () => {
    const checker = program.getTypeChecker();
    const specifiers = program
      .getSourceFiles()
      .flatMap(({ statements }) =>
        statements.flatMap((node) => (node as ts.ImportDeclaration).moduleSpecifier ?? []),
      );
    const modules = specifiers
      .filter((node) => (node as ts.StringLiteral).text === packageName)
      .flatMap((node) => checker.getSymbolAtLocation(node) ?? []);
    const exported = [...new Set(modules)].flatMap((module) => checker.getExportsOfModule(module));
    return new Set(
      exported.map((each) => (each.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each)),
    );
  });
  return symbols.has(symbol!);
}

export const isOwn = (program: ts.Program, symbol: ts.Symbol | undefined): boolean =>
  isExportOf('nest-mcp-server', program, symbol);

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
