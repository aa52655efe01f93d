import ts from 'typescript';
import { METADATA_SECTION } from '../schema/inferred/signature.js';
import { exportedName } from './class-locator.js';
import { problemAt, throwProblems } from './diagnostics.js';
import { relativeSpecifier, signatureLiteral } from './emit.js';
import { readMethods } from './method-reader.js';

const { factory } = ts;

/** A file's import, and the signatures of its classes by method. */
type Entry = [ts.CallExpression, Record<string, Record<string, ts.ObjectLiteralExpression>>];

/** The hook of the SWC builder, which cannot run a transformer. Nest prints what it collects into `metadata.ts`. */
export class ReadonlyVisitor {
  /** Names the plugin's section of the metadata file. */
  key = 'nest-mcp-server';
  /** The modules that the collected signatures refer to. */
  typeImports: Record<string, string> = {};
  private entries: Entry[] = [];
  private imports: Record<string, string> = {};

  constructor(private readonly options: { pathToSource: string }) {}

  /** Reads the signatures of one file. */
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
        if (!method.isImplicit)
          problems.push(problemAt(name, 'with the SWC builder, the class of this method must be exported'));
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
    if (Object.keys(classes).length === 0) return;
    const load = factory.createCallExpression(
      factory.createToken(ts.SyntaxKind.ImportKeyword) as ts.Expression,
      undefined,
      [factory.createStringLiteral(specifierOf(file))],
    );
    this.entries.push([load, classes]);
  }

  /** Hands over what was read, and starts afresh. */
  collect(): Record<string, Entry[]> {
    const { entries } = this;
    [this.typeImports, this.imports, this.entries] = [this.imports, {}, []];
    return { [METADATA_SECTION]: entries };
  }
}
