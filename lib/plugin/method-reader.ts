import ts from 'typescript';
import type { EmittedShape, MethodSpec, ParameterSpec } from '../schema/inferred/signature.js';
import type { ClassAddress } from './class-locator.js';
import { problemAt } from './diagnostics.js';
import {
  decoratorsOf,
  describeSymbol,
  isExportOf,
  isOwn,
  mayHaveOption,
  resolveSymbol,
  UnfitType,
} from './symbols.js';
import { admitsAbsence, TypeReader } from './type-reader.js';

export interface ReadMethod {
  readonly node: ts.MethodDeclaration;
  readonly spec: MethodSpec;
  readonly classes: readonly ClassAddress[];
  /** A route without `@Tool()`. */
  readonly isImplicit: boolean;
}

const DEFINITIONS = /^(Tool|Prompt|Resource|ResourceTemplate|McpMethod)$/;
const ARGUMENT_DECORATORS = /^((Tool|Prompt|Resource)Args?|McpParams|Param|Query|Body)$/;
const HTTP_METHODS = /^(Get|Post|Put|Patch|Delete|Head|Options|All|Search)$/;
const ROUTE_DECORATORS = /^(Param|Query|Body)$/;
const FRAMEWORK_TYPES =
  /^(McpLog|Progress|Cancellation|McpConnection|Roots|Sampling|Elicitation|McpInteractions)$/;

/** Also an app's own decorator that applies one of ours. */
function isDefinition(
  program: ts.Program,
  symbol: ts.Symbol | undefined,
  seen = new Set<unknown>(),
): boolean {
  if (isOwn(program, symbol)) return DEFINITIONS.test(symbol!.name);
  const declaration = symbol?.valueDeclaration;
  if (!declaration || declaration.getSourceFile().isDeclarationFile || seen.has(symbol)) return false;
  seen.add(symbol);
  const applies = (node: ts.Node): boolean | undefined =>
    (ts.isCallExpression(node) &&
      isDefinition(program, resolveSymbol(program.getTypeChecker(), node.expression), seen)) ||
    ts.forEachChild(node, applies);
  return !!applies(declaration);
}

export function decoratedMethods(file: ts.SourceFile): ts.MethodDeclaration[] {
  const methods: ts.MethodDeclaration[] = [];
  const visit = (node: ts.Node): void => {
    if (ts.isMethodDeclaration(node) && ts.getDecorators(node)) methods.push(node);
    else if (!ts.isImportDeclaration(node) && !ts.isTypeNode(node) && !ts.isDecorator(node))
      ts.forEachChild(node, visit);
  };
  if (file.text.includes('@')) visit(file);
  return methods;
}

/** The signatures of a file's tools, prompts and resources. `inPlace` says that they will be compiled into that file. */
export function readMethods(
  program: ts.Program,
  file: ts.SourceFile,
  inPlace: boolean,
): { methods: ReadMethod[]; problems: ts.DiagnosticWithLocation[] } {
  const checker = program.getTypeChecker();
  const problems: ts.DiagnosticWithLocation[] = [];

  function readMethod(node: ts.MethodDeclaration): ReadMethod[] {
    const decorators = decoratorsOf(checker, node);
    const definitions = decorators.filter(({ symbol }) => isDefinition(program, symbol));
    const isImplicit = definitions.length === 0;
    if (
      isImplicit &&
      !decorators.some(
        ({ name, symbol }) => HTTP_METHODS.test(name) && isExportOf('@nestjs/common', program, symbol),
      )
    )
      return [];
    const description = describeSymbol(checker, checker.getSymbolAtLocation(node.name));
    const isOfTools =
      ts.isClassLike(node.parent) &&
      decoratorsOf(checker, node.parent).some(
        ({ name, symbol }) => name === 'Tools' && isOwn(program, symbol),
      );
    // The `routes` option may choose any route, so each keeps its JSDoc.
    if (isImplicit && !isOfTools)
      return description
        ? [{ node, spec: { description, parameters: [], objects: [] }, classes: [], isImplicit }]
        : [];
    const known = problems.length;
    const gives = (option: string): boolean =>
      !isImplicit && definitions.every((definition) => mayHaveOption(checker, definition, option));
    const hasSchema = gives('inputSchema') || decorators.some(({ name }) => name === 'McpInputSchema');
    const types = new TypeReader(program, inPlace ? file : undefined);
    const parameters = node.parameters
      .filter(({ name }) => name.getText() !== 'this')
      .map((parameter) => readParameter(parameter, types, hasSchema));
    // A route that cannot be a tool is left out at boot.
    if (isImplicit) problems.length = known;
    const isTool = definitions.some(({ name, symbol }) => name === 'Tool' || !isOwn(program, symbol));
    const returns = node.type && isTool && !gives('outputSchema') ? readResult(node.type, types) : undefined;
    const spec = {
      description,
      parameters,
      returns,
      objects: types.objects,
    };
    return [{ node, spec, classes: types.classes, isImplicit }];
  }

  function readParameter(
    node: ts.ParameterDeclaration,
    types: TypeReader,
    hasSchema: boolean,
  ): ParameterSpec {
    const type = checker.getTypeAtLocation(node);
    const isDestructured = !ts.isIdentifier(node.name);
    const name = isDestructured ? '' : node.name.getText();
    const { symbol } = checker.getNonNullableType(type);
    if (isOwn(program, symbol) && FRAMEWORK_TYPES.test(symbol.name))
      return { name, frameworkType: symbol.name };
    const decorators = decoratorsOf(checker, node);
    const spec: ParameterSpec = {
      name,
      description: isDestructured
        ? undefined
        : describeSymbol(checker, checker.getSymbolAtLocation(node.name)),
      isOptional: !!(node.questionToken ?? node.initializer) || admitsAbsence(type) || undefined,
      isDestructured: isDestructured || undefined,
      initial: node.initializer && literalOf(node.initializer),
    };
    const isArgument =
      decorators.length === 0 || decorators.some((decorator) => ARGUMENT_DECORATORS.test(decorator.name));
    if (hasSchema || !isArgument) return spec;
    try {
      if (node.dotDotDotToken || ts.isArrayBindingPattern(node.name))
        throw new UnfitType('a rest or array-destructured parameter has no name on the wire');
      if (type.flags & ts.TypeFlags.Any)
        throw new UnfitType('its type is any; declare one, or unknown for any JSON');
      spec.type = types.read(type, 'input', node.type);
      if (ts.isObjectBindingPattern(node.name)) spec.initial = defaultsOf(node.name);
    } catch (error) {
      if (!(error instanceof UnfitType)) throw error;
      // Options or a pipe may say what travels. The boot checks that.
      const isDescribed = decorators.some(({ args }) =>
        args.some((argument) => !ts.isStringLiteralLike(argument)),
      );
      // A route's own code takes whatever is sent.
      const isRoutes = decorators.some((decorator) => ROUTE_DECORATORS.test(decorator.name));
      if (!isDescribed && !isRoutes)
        problems.push(problemAt(node, `parameter ${name || 'object'}: ${error.message}`));
    }
    return spec;
  }

  function defaultsOf({ elements }: ts.ObjectBindingPattern): Record<string, unknown> {
    return Object.fromEntries(
      elements.map(({ propertyName, name, initializer }) => [
        (propertyName ?? name).getText(),
        initializer && literalOf(initializer),
      ]),
    );
  }

  function literalOf(expression: ts.Expression): unknown {
    if (ts.isArrayLiteralExpression(expression)) {
      const items = expression.elements.map(literalOf);
      return items.includes(undefined) ? undefined : items;
    }
    const type = checker.getTypeAtLocation(expression);
    if (type.isStringLiteral() || type.isNumberLiteral()) return type.value;
    return type.flags & ts.TypeFlags.BooleanLiteral ? checker.typeToString(type) === 'true' : undefined;
  }

  function readResult(written: ts.TypeNode, types: TypeReader): EmittedShape | undefined {
    const declared = checker.getTypeFromTypeNode(written);
    let type = checker.getAwaitedType(declared) ?? declared;
    if (type.symbol?.name === 'Observable')
      type = checker.getTypeArguments(type as ts.TypeReference)[0] ?? type;
    if (
      type.isUnion() ||
      !(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) ||
      checker.isArrayLikeType(type)
    )
      return undefined;
    try {
      const spec = types.read(type, 'output', written);
      return spec.kind === 'object' || spec.kind === 'record' ? spec : undefined;
    } catch (error) {
      if (error instanceof UnfitType) return undefined;
      throw error;
    }
  }

  return { methods: decoratedMethods(file).flatMap(readMethod), problems };
}
