import ts from 'typescript';

function findNode<Found extends ts.Node>(
  root: ts.Node,
  test: (node: ts.Node) => node is Found,
): Found | undefined {
  return test(root) ? root : ts.forEachChild(root, (child) => findNode(child, test));
}

const parse = (text: string): ts.SourceFile =>
  ts.createSourceFile('file.ts', text, ts.ScriptTarget.Latest, true);
const splice = (text: string, start: number, end: number, inserted: string): string =>
  text.slice(0, start) + inserted + text.slice(end);

/** What comes between two items of a list, as this one has it. */
const separatorBefore = (item: ts.Node): string =>
  `,${/\r?\n[ \t]*$/.exec(item.getFullText().slice(0, item.getLeadingTriviaWidth()))?.[0] ?? ' '}`;

export function addImport(text: string, name: string, from: string): string {
  const last = parse(text).statements.findLast(ts.isImportDeclaration);
  const line = `import { ${name} } from '${from}';`;
  const newLine = text.includes('\r\n') ? '\r\n' : '\n';
  return last ? splice(text, last.end, last.end, newLine + line) : line + newLine + text;
}

/** Adds to an array in the object that `callee` is called with. `undefined` if the file has no such literal. */
export function addToList(text: string, callee: string, property: string, item: string): string | undefined {
  const isCall = (node: ts.Node): node is ts.CallExpression =>
    ts.isCallExpression(node) && node.expression.getText() === callee;
  const object = findNode(parse(text), isCall)?.arguments[0];
  if (!object || !ts.isObjectLiteralExpression(object) || object.properties.some(ts.isSpreadAssignment))
    return undefined;
  const found = object.properties.find(({ name }) => name?.getText().replace(/['"]/g, '') === property);
  if (found && !(ts.isPropertyAssignment(found) && ts.isArrayLiteralExpression(found.initializer)))
    return undefined;
  const list = found ? ((found as ts.PropertyAssignment).initializer as ts.ArrayLiteralExpression) : object;
  const last = (ts.isArrayLiteralExpression(list) ? list.elements : list.properties).at(-1);
  const added = found ? item : `${property}: [${item}]`;
  if (last) return splice(text, last.end, last.end, separatorBefore(last) + added);
  return splice(text, list.getStart() + 1, list.getStart() + 1, found ? added : ` ${added} `);
}

/** Gives `'ts-jest'` its options, in a configuration in JSON or in code. `undefined` if it has some, or is not there. */
export function addToTsJest(text: string, plugin: string, isJson: boolean): string | undefined {
  const isTransformer = (node: ts.Node): node is ts.StringLiteral =>
    ts.isStringLiteral(node) &&
    node.text === 'ts-jest' &&
    ts.isPropertyAssignment(node.parent) &&
    node.parent.initializer === node &&
    ts.isStringLiteral(node.parent.name) &&
    node.parent.name.text !== 'preset';
  const found = findNode(
    ts.createSourceFile(isJson ? 'file.json' : 'file.ts', text, ts.ScriptTarget.Latest, true),
    isTransformer,
  );
  const options = isJson
    ? `["ts-jest", { "astTransformers": { "before": ["${plugin}"] } }]`
    : `['ts-jest', { astTransformers: { before: ['${plugin}'] } }]`;
  return found && splice(text, found.end - "'ts-jest'".length, found.end, options);
}
