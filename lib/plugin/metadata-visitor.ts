import ts from 'typescript';
import { METADATA_SECTION } from '../schema/inferred/signature.js';
import { exportedName } from './class-locator.js';
import { relativeSpecifier, signatureLiteral } from './emit.js';
import { readMethods, throwProblems } from './method-reader.js';

const { factory } = ts;

type Entry = [ts.CallExpression, Record<string, Record<string, ts.ObjectLiteralExpression>>];

/** The hook of the SWC builder, which cannot run a transformer. Nest prints what it collects into `metadata.ts`. */
export class ReadonlyVisitor {
  key = 'nest-mcp-server';
  typeImports: Record<string, string> = {};
  private entries: Entry[] = [];
  private imports: Record<string, string> = {};

  constructor(private readonly options: { pathToSource: string }) {}

  visit(program: ts.Program, file: ts.SourceFile): void {
    const checker = program.getTypeChecker();
    const { methods, problems } = readMethods(program, file, false);
    const classes: Entry[1] = {};
    const specifierOf = (target: ts.SourceFile): string =>
      relativeSpecifier(this.options.pathToSource, target, false);
    for (const method of methods) {
      const { parent, name } = method.node;
      const className = exportedName(
        checker,
        checker.getSymbolAtLocation(file),
        checker.getTypeAtLocation(parent).symbol,
      );
      if (className === undefined) {
        const messageText =
          'nest-mcp-server: with the SWC builder, the class of this method must be exported';
        problems.push({
          file,
          start: name.getStart(),
          length: name.getWidth(),
          messageText,
          category: ts.DiagnosticCategory.Error,
          code: 0,
        });
        continue;
      }
      (classes[className] ??= {})[ts.isStringLiteral(name) ? name.text : name.getText()] = signatureLiteral(
        method,
        (address) => {
          const specifier = address.kind === 'package' ? address.specifier : specifierOf(address.file);
          this.imports[specifier] = `await import("${specifier}")`;
          return factory.createElementAccessExpression(
            factory.createIdentifier('t'),
            factory.createStringLiteral(specifier),
          );
        },
      );
    }
    // The visitor lives on in watch mode, where this pass will not be collected.
    if (problems.length > 0) this.collect();
    throwProblems(problems);
    if (methods.length === 0) return;
    const load = factory.createCallExpression(
      factory.createToken(ts.SyntaxKind.ImportKeyword) as ts.Expression,
      undefined,
      [factory.createStringLiteral(specifierOf(file))],
    );
    this.entries.push([load, classes]);
  }

  collect(): Record<string, Entry[]> {
    const { entries } = this;
    [this.typeImports, this.imports, this.entries] = [this.imports, {}, []];
    return { [METADATA_SECTION]: entries };
  }
}
