import ts from 'typescript';
import { resolveSymbol } from './symbols.js';

/** How compiled code can reach a class. */
export type ClassAddress =
  | { readonly kind: 'local'; readonly name: string }
  | { readonly kind: 'file'; readonly file: ts.SourceFile; readonly name: string }
  | { readonly kind: 'package'; readonly specifier: string; readonly name: string };

export function exportedName(
  checker: ts.TypeChecker,
  module: ts.Symbol | undefined,
  symbol: ts.Symbol,
): string | undefined {
  const isSame = (exported: ts.Symbol): boolean =>
    (exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported) === symbol;
  return module && checker.getExportsOfModule(module).find(isSame)?.name;
}

/** `from` is the file that will hold the reference, if it is one of the program's. */
export function locateClass(
  program: ts.Program,
  symbol: ts.Symbol,
  from: ts.SourceFile | undefined,
): ClassAddress | undefined {
  const checker = program.getTypeChecker();
  const declaration = symbol.valueDeclaration as ts.ClassLikeDeclaration;
  const file = declaration.getSourceFile();
  if (file === from && declaration.parent === file && declaration.name)
    return { kind: 'local', name: declaration.name.text };
  if (!file.isDeclarationFile) {
    const name = exportedName(checker, checker.getSymbolAtLocation(file), symbol);
    return name === undefined ? undefined : { kind: 'file', file, name };
  }
  for (const source of program.getSourceFiles().filter(({ isDeclarationFile }) => !isDeclarationFile)) {
    for (const { moduleSpecifier } of source.statements.filter(ts.isImportDeclaration)) {
      const specifier = (moduleSpecifier as ts.StringLiteral).text;
      const name = specifier.startsWith('.')
        ? undefined
        : exportedName(checker, resolveSymbol(checker, moduleSpecifier), symbol);
      if (name !== undefined) return { kind: 'package', specifier, name };
    }
  }
  return undefined;
}
