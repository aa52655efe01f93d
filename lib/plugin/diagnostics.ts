import ts from 'typescript';

export function problemAt(node: ts.Node, problem: string): ts.DiagnosticWithLocation {
  return {
    file: node.getSourceFile(),
    start: node.getStart(),
    length: node.getWidth(),
    messageText: `nest-mcp-server: ${problem}`,
    category: ts.DiagnosticCategory.Error,
    code: 0,
  };
}

export function throwProblems(problems: readonly ts.DiagnosticWithLocation[]): void {
  const lineOf = ({ file, start, messageText }: ts.DiagnosticWithLocation): string =>
    `${file.fileName}:${file.getLineAndCharacterOfPosition(start).line + 1} - ${String(messageText)}`;
  if (problems.length > 0) throw new Error(problems.map(lineOf).join('\n'));
}

/** TypeScript drops a transformer's diagnostics, and an exception would end watch mode. */
export function printProblems(problems: readonly ts.Diagnostic[]): void {
  const host = {
    getCanonicalFileName: (name: string) => name,
    getCurrentDirectory: () => process.cwd(),
    getNewLine: () => '\n',
  };
  console.error(ts.formatDiagnosticsWithColorAndContext(problems, host));
  process.exitCode = 1;
}
