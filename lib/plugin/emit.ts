import { posix } from 'node:path';
import type { Exclude } from 'class-transformer';
import type { ClassAddress } from './class-locator.js';
import type { ReadMethod } from './method-reader.js';
import ts from 'typescript';

const { factory } = ts;

/** The syntax of an `EmittedSignature`. `moduleOf` gives the expression for the module that exports a class. */
export function signatureLiteral(
  { spec, classes }: ReadMethod,
  moduleOf: (address: Exclude<ClassAddress, { kind: 'local' }>) => ts.Expression,
): ts.ObjectLiteralExpression {
  const references = classes.map((address) =>
    address.kind === 'local'
      ? factory.createIdentifier(address.name)
      : factory.createPropertyAccessExpression(moduleOf(address), address.name),
  );
  return factory.createObjectLiteralExpression([
    factory.createPropertyAssignment('json', factory.createStringLiteral(JSON.stringify(spec), true)),
    // A function, since a class may be declared further down, or in a file that is still loading.
    factory.createPropertyAssignment(
      'classes',
      factory.createArrowFunction(
        undefined,
        undefined,
        [],
        undefined,
        undefined,
        factory.createArrayLiteralExpression(references),
      ),
    ),
  ]);
}

export function relativeSpecifier(directory: string, target: ts.SourceFile, withExtension: boolean): string {
  const path = posix.relative(directory.replaceAll('\\', '/'), target.fileName);
  const compiled = path.replace(/\.([cm]?)tsx?$/, (_extension, format: string) =>
    format || withExtension ? `.${format}js` : '',
  );
  return compiled.startsWith('../') ? compiled : `./${compiled}`;
}
