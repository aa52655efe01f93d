import { posix } from 'node:path';
import ts from 'typescript';
import { SIGNATURE } from '../schema/inferred/signature.js';
import { printProblems } from './diagnostics.js';
import { relativeSpecifier, signatureLiteral } from './emit.js';
import { type ReadMethod, readMethods } from './method-reader.js';
import { emitAgainNextTime } from './staleness.js';

const { factory } = ts;

/** The hook of the Nest CLI's tsc and webpack builders. */
export function before(_options: unknown, program: ts.Program): ts.TransformerFactory<ts.SourceFile> {
  return (context) => (file) => {
    const original = ts.getOriginalNode(file, ts.isSourceFile);
    const { methods, problems } = readMethods(program, original, true);
    if (problems.length > 0) printProblems(problems);
    if (methods.some(({ spec }) => spec.parameters.length > 0 || spec.returns))
      emitAgainNextTime(original, program.getCompilerOptions());
    return compileIn(methods, file, context);
  };
}

function needsExtensions(file: ts.SourceFile): boolean {
  const specifiers = file.statements
    .filter(ts.isImportDeclaration)
    .map(({ moduleSpecifier }) => (moduleSpecifier as ts.StringLiteral).text);
  const relative = specifiers.filter((specifier) => specifier.startsWith('.'));
  return relative.length > 0
    ? relative.some((specifier) => /\.[cm]?[jt]s$/.test(specifier))
    : file.impliedNodeFormat === ts.ModuleKind.ESNext;
}

/** Gives each method a decorator that records its signature. The methods may come from another parse of the file. */
export function compileIn(
  methods: readonly ReadMethod[],
  file: ts.SourceFile,
  context: ts.TransformationContext,
): ts.SourceFile {
  if (methods.length === 0) return file;
  const byPosition = new Map(methods.map((method) => [method.node.pos, method]));
  const aliases = new Map<string, string>();

  function decorate(method: ReadMethod): ts.Decorator {
    const signature = signatureLiteral(method, (address) => {
      const specifier =
        address.kind === 'package'
          ? address.specifier
          : relativeSpecifier(posix.dirname(file.fileName), address.file, needsExtensions(file));
      if (!aliases.has(specifier)) aliases.set(specifier, `mcpTypes${aliases.size}_`);
      return factory.createIdentifier(aliases.get(specifier)!);
    });
    const record = factory.createPropertyAccessExpression(factory.createIdentifier('Reflect'), 'metadata');
    return factory.createDecorator(
      factory.createCallExpression(record, undefined, [factory.createStringLiteral(SIGNATURE), signature]),
    );
  }

  function visit(node: ts.Node): ts.Node {
    if (!ts.isMethodDeclaration(node))
      return ts.isImportDeclaration(node) || ts.isTypeNode(node)
        ? node
        : ts.visitEachChild(node, visit, context);
    const method = byPosition.get(ts.getOriginalNode(node).pos);
    if (!method) return node;
    const {
      modifiers = [],
      asteriskToken,
      name,
      questionToken,
      typeParameters,
      parameters,
      type,
      body,
    } = node;
    return factory.updateMethodDeclaration(
      node,
      [decorate(method), ...modifiers],
      asteriskToken,
      name,
      questionToken,
      typeParameters,
      parameters,
      type,
      body,
    );
  }

  const statements = file.statements.map((statement) => visit(statement) as ts.Statement);
  const imports = [...aliases].map(([specifier, alias]) =>
    factory.createImportDeclaration(
      undefined,
      factory.createImportClause(
        false,
        undefined,
        factory.createNamespaceImport(factory.createIdentifier(alias)),
      ),
      factory.createStringLiteral(specifier),
    ),
  );
  // After the file's own imports, so that they load in the order that they did.
  return factory.updateSourceFile(
    file,
    statements.toSpliced(statements.findLastIndex(ts.isImportDeclaration) + 1, 0, ...imports),
  );
}
