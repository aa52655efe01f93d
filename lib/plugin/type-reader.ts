import ts from 'typescript';
import type { Direction } from '../schema/class-metadata/transformer-metadata.js';
import type { EmittedShape, ObjectSpec } from '../schema/inferred/signature.js';
import { type ClassAddress, locateClass } from './class-locator.js';
import { inSourceOrder } from './literal-order.js';
import { decoratorsOf, describeSymbol, isOwn, UnfitType } from './symbols.js';

const { TypeFlags, SymbolFlags, ElementFlags } = ts;
const ABSENT = TypeFlags.Undefined | TypeFlags.Void;
/** A generic type that grows with each level never comes back to one that was seen. */
const DEEPEST = 40;

export const admitsAbsence = (type: ts.Type): boolean =>
  (type.isUnion() ? type.types : [type]).some(({ flags }) => flags & ABSENT);

/** Reads the types of one method into specs. It throws `UnfitType` for one that JSON cannot carry. */
export class TypeReader {
  readonly objects: ObjectSpec[] = [];
  readonly classes: ClassAddress[] = [];
  private readonly checker: ts.TypeChecker;
  private readonly indexes = { input: new Map<ts.Type, number>(), output: new Map<ts.Type, number>() };
  private direction: Direction = 'input';
  private depth = 0;
  /** Where the type that is being read was written. */
  private written: ts.Node | undefined = undefined;
  /** The collections between here and the nearest object. */
  private enclosing: ts.Type[] = [];

  constructor(
    private readonly program: ts.Program,
    private readonly from: ts.SourceFile | undefined,
  ) {
    this.checker = program.getTypeChecker();
  }

  /** Leaves nothing of a type behind if it fails. */
  read(type: ts.Type, direction: Direction, written: ts.Node | undefined): EmittedShape {
    const outer = this.written;
    this.written = written;
    const [objects, classes] = [this.objects.length, this.classes.length];
    this.direction = direction;
    try {
      return this.readAny(type);
    } catch (error) {
      this.objects.length = objects;
      this.classes.length = classes;
      for (const [known, index] of this.indexes[direction])
        if (index >= objects) this.indexes[direction].delete(known);
      throw error;
    } finally {
      this.written = outer;
    }
  }

  private readAny(type: ts.Type): EmittedShape {
    const members = (type.isUnion() ? type.types : [type]).filter(({ flags }) => !(flags & ABSENT));
    const present = members.filter(({ flags }) => !(flags & TypeFlags.Null));
    const literals = inSourceOrder(
      this.checker,
      present.filter((member) => member.isStringLiteral() || member.isNumberLiteral()),
      this.written,
    );
    const booleans = present.filter(({ flags }) => flags & TypeFlags.BooleanLiteral);
    const options = present
      .filter((member) => !literals.includes(member as never) && !booleans.includes(member))
      .map((member) => this.readOne(member));
    if (booleans.length === 1) {
      const values = [this.checker.typeToString(booleans[0]!) === 'true'];
      options.unshift({ kind: 'enum', values, listed: values });
    } else if (booleans.length > 0) options.unshift({ kind: 'boolean' });
    if (literals.length > 0) {
      const listed = literals.map((literal) =>
        literal.isNumberLiteral() && literal.flags & TypeFlags.EnumLiteral
          ? literal.symbol.name
          : literal.value,
      );
      options.unshift({ kind: 'enum', values: literals.map(({ value }) => value), listed });
    }
    if (options.length === 0) return members.length > 0 ? { kind: 'null' } : this.refuse(type);
    const spec: EmittedShape = options.length === 1 ? options[0]! : { kind: 'union', options };
    return members.length > present.length ? { ...spec, nullable: true } : spec;
  }

  private readOne(type: ts.Type): EmittedShape {
    if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return { kind: 'any' };
    if (type.flags & TypeFlags.StringLike) return { kind: 'string' };
    if (type.flags & TypeFlags.NumberLike) return { kind: 'number' };
    if (type.flags & TypeFlags.NonPrimitive)
      return this.direction === 'input' ? { kind: 'record', values: { kind: 'any' } } : { kind: 'any' };
    if (type.flags & TypeFlags.TypeParameter)
      return this.refuse(type, 'is a type parameter, which says nothing at run time');
    // A branded primitive, such as `string & { brand: 'Id' }`.
    const primitive = type.isIntersection()
      ? type.types.find(({ flags }) => !(flags & TypeFlags.Object))
      : undefined;
    if (primitive) return this.readAny(primitive);
    if (!(type.flags & (TypeFlags.Object | TypeFlags.Intersection)) || type.getCallSignatures().length > 0)
      return this.refuse(type);
    if (this.depth >= DEEPEST) return this.refuse(type, 'is nested without end');
    this.depth++;
    try {
      return this.readCollection(type) ?? this.readObject(type);
    } finally {
      this.depth--;
    }
  }

  private readCollection(type: ts.Type): EmittedShape | undefined {
    const { checker } = this;
    const argumentsOf = (): readonly ts.Type[] => checker.getTypeArguments(type as ts.TypeReference);
    if (checker.isTupleType(type)) {
      const { elementFlags, minLength } = (type as ts.TupleTypeReference).target;
      const restAt = elementFlags.findIndex((flags) => flags & ElementFlags.Variable);
      if (restAt >= 0 && restAt < elementFlags.length - 1)
        return this.refuse(type, 'has a rest element that is not its last');
      const elements = elementFlags.map((_, index) => this.readItem(argumentsOf()[index]!));
      return restAt < 0
        ? { kind: 'tuple', elements, minLength }
        : { kind: 'tuple', elements: elements.slice(0, -1), minLength, rest: elements.at(-1) };
    }
    if (checker.isArrayType(type)) return { kind: 'array', items: this.readItem(argumentsOf()[0]!) };
    const declaration = type.symbol?.declarations?.[0];
    const builtIn =
      declaration && this.program.isSourceFileDefaultLibrary(declaration.getSourceFile())
        ? type.symbol.name.replace('Readonly', '')
        : '';
    if (builtIn === 'Date') return { kind: 'date' };
    if (builtIn === 'Set') return { kind: 'array', items: this.readItem(argumentsOf()[0]!), asSet: true };
    if (builtIn === 'Map' && argumentsOf()[0]!.flags & TypeFlags.StringLike)
      return { kind: 'record', values: this.readAny(argumentsOf()[1]!), asMap: true };
    if (type.getNumberIndexType() && type.getProperty('length')) return this.refuse(type);
    const values = type.getStringIndexType() ?? type.getNumberIndexType();
    if (!values) return undefined;
    if (type.getProperties().length > 0)
      return this.refuse(type, 'has both named properties and an index signature');
    return { kind: 'record', values: this.nested(type, values) };
  }

  /** JSON writes an absent item as null. */
  private readItem(type: ts.Type): EmittedShape {
    const spec = this.nested(type, type);
    return this.direction === 'output' && admitsAbsence(type) ? { ...spec, nullable: true } : spec;
  }

  /** An alias such as `type Json = string | Json[]` has no object to refer back to, and is any JSON from there on. */
  private nested(owner: ts.Type, type: ts.Type): EmittedShape {
    if (this.enclosing.includes(owner)) return { kind: 'any' };
    this.enclosing.push(owner);
    try {
      return this.readAny(type);
    } finally {
      this.enclosing.pop();
    }
  }

  private readObject(type: ts.Type): EmittedShape {
    const known = this.indexes[this.direction].get(type);
    if (known !== undefined) return { kind: 'object', index: known };
    if (
      (isOwn(this.program, type.symbol) && type.symbol.flags & SymbolFlags.Class) ||
      (this.direction === 'output' && type.getProperty('toJSON'))
    )
      return this.refuse(type);
    const isClass = !!(type.symbol?.flags & SymbolFlags.Class);
    const address = isClass ? locateClass(this.program, type.symbol, this.from) : undefined;
    if (isClass && !address)
      return this.refuse(type, 'is a class that the compiled code cannot reach; export it');
    const spec: ObjectSpec = {
      name: (type.aliasSymbol ?? type.symbol)?.name.replace(/^__\w+$/, '') || 'Item',
      members: [],
    };
    if (address) spec.classIndex = this.classes.push(address) - 1;
    const index = this.objects.push(spec) - 1;
    this.indexes[this.direction].set(type, index);
    const { enclosing } = this;
    this.enclosing = [];
    try {
      for (const property of type.getProperties()) this.readMember(spec, property);
    } finally {
      this.enclosing = enclosing;
    }
    if (spec.members.length === 0 && (isClass || this.direction === 'output'))
      return this.refuse(type, 'has no public fields');
    return { kind: 'object', index };
  }

  private readMember(owner: ObjectSpec, property: ts.Symbol): void {
    const { checker, direction } = this;
    const declaration = property.valueDeclaration ?? property.declarations?.[0];
    const isClass = owner.classIndex !== undefined;
    const isPrivate =
      declaration &&
      ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;
    if (isPrivate || /^(#|__[@#])/.test(property.name) || (isClass && property.flags & SymbolFlags.Method))
      return;
    const isAccessor = isClass && !!(property.flags & SymbolFlags.Accessor);
    if (isAccessor && direction === 'input' && !(property.flags & SymbolFlags.SetAccessor)) return;
    const type = checker.getTypeOfSymbol(property);
    const isOptional =
      !!(property.flags & SymbolFlags.Optional) ||
      admitsAbsence(type) ||
      (direction === 'output' && this.mayBeAbsentUntold(type));
    if (isOptional && checker.getNonNullableType(type).flags & TypeFlags.Never && admitsAbsence(type)) return;
    const member: ObjectSpec['members'][number] = {
      name: property.name,
      description: describeSymbol(checker, property),
      ...(isOptional && { isOptional }),
      ...(isAccessor && { isAccessor }),
      // Before Swagger 12 this decorator leaves nothing at run time.
      ...(declaration &&
        ts.isPropertyDeclaration(declaration) &&
        decoratorsOf(checker, declaration).some(({ name }) => name === 'ApiHideProperty') && {
          isHidden: true,
        }),
    };
    try {
      member.type = this.read(type, direction, (declaration as ts.PropertyDeclaration | undefined)?.type);
    } catch (error) {
      if (!(error instanceof UnfitType)) throw error;
      // The decorators of a DTO's field may say what travels, or hide it. The boot checks that.
      const isDecorated =
        isClass &&
        !!declaration &&
        (declaration.getSourceFile().isDeclarationFile ||
          !!ts.getDecorators(declaration as ts.HasDecorators));
      if (!isDecorated || direction === 'output')
        throw new UnfitType(`${owner.name}.${property.name}: ${error.message}`);
    }
    owner.members.push(member);
  }

  private mayBeAbsentUntold(type: ts.Type): boolean {
    const { strict = Number(ts.versionMajorMinor) >= 6, strictNullChecks = strict } =
      this.program.getCompilerOptions();
    return !strictNullChecks || !!(type.flags & (TypeFlags.Any | TypeFlags.Unknown));
  }

  private refuse(type: ts.Type, reason = 'is not a type that JSON can carry'): never {
    throw new UnfitType(`${this.checker.typeToString(type)} ${reason}`);
  }
}
