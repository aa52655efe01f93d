import ts from 'typescript';
import { resolveSymbol } from './symbols.js';

type Literal = ts.StringLiteralType | ts.NumberLiteralType;

/** The compiler orders a union by when it first met each member, which differs from one builder to the next. */
export function inSourceOrder(
  checker: ts.TypeChecker,
  literals: Literal[],
  written: ts.Node | undefined,
): Literal[] {
  if (literals.length < 2) return literals;
  const values: unknown[] = [];
  const seen = new Set<ts.Node>();
  function visit(node: ts.Node): void {
    if (seen.has(node)) return;
    seen.add(node);
    if (ts.isEnumMember(node)) values.push(checker.getConstantValue(node));
    else if (ts.isStringLiteralLike(node)) values.push(node.text);
    else if (ts.isNumericLiteral(node)) values.push(Number(node.text));
    else if (ts.isPrefixUnaryExpression(node)) values.push(Number(node.getText()));
    else if (
      ts.isIndexedAccessTypeNode(node) &&
      ts.isLiteralTypeNode(node.indexType) &&
      ts.isStringLiteral(node.indexType.literal)
    )
      checker
        .getTypeFromTypeNode(node.objectType)
        .getProperty(node.indexType.literal.text)
        ?.declarations?.forEach(visit);
    else if (!ts.isIdentifier(node)) ts.forEachChild(node, visit);
    else
      for (const declaration of resolveSymbol(checker, node)?.declarations ?? [])
        if (
          ts.isTypeAliasDeclaration(declaration) ||
          ts.isEnumDeclaration(declaration) ||
          ts.isVariableDeclaration(declaration)
        )
          visit(declaration);
  }
  if (written) visit(written);
  const placeOf = ({ value }: Literal): number =>
    values.includes(value) ? values.indexOf(value) : values.length;
  return literals.toSorted((a, b) => placeOf(a) - placeOf(b) || (a.value < b.value ? -1 : 1));
}
