import { isDeepStrictEqual } from 'node:util';
import type { Type } from '@nestjs/common';
import type { TypeMetadata } from 'class-transformer';
import { DefinitionError, ProblemList } from '../../utils/definition-errors.js';
import type { JsonObject } from '../../utils/json.js';
import {
  type Direction,
  lineageOf,
  type PropertyTransformation,
  readTransformation,
} from '../class-metadata/transformer-metadata.js';
import { BUNDLE_REMEDY, isBundledApart } from '../class-metadata/transformer-storage.js';
import {
  isCondition,
  isCopied,
  isMadePartial,
  readRules,
  type Rule,
} from '../class-metadata/validator-metadata.js';
import { enumShape, type Field, type ObjectModel, type Shape, someShape } from '../shape/shape.js';
import { textFormFor } from '../shape/transforms.js';
import type { InputPolicy } from './input-policy.js';
import { refusesAbsence } from './rule-meanings.js';
import { type SelectedRules, selectRules } from './rule-selection.js';
import { isHiddenFromSwagger, readSwaggerProperties, type SwaggerProperty } from './swagger-metadata.js';
import {
  type ShapeContext,
  shapeOfReference,
  shapeOfValue,
  unlessUnknown,
  wireFormOf,
} from './value-shape.js';

/** What the compiler plugin read from a property's declaration. */
export interface InferredProperty {
  /** Read only for a property that is published. */
  shape(): Shape | undefined;
  readonly description: string | undefined;
  readonly isOptional: boolean;
  readonly isHidden?: boolean;
}

/** What each library knows of one property. */
interface PropertyFacts {
  readonly property: string;
  /** Of every group, since each tells the type. */
  readonly rules: Rule[];
  readonly selected: SelectedRules;
  readonly isPartial: boolean;
  readonly transformation: PropertyTransformation | undefined;
  readonly swagger: SwaggerProperty | undefined;
  readonly hint: InferredProperty | undefined;
  /** Its value in two new instances. */
  readonly initials: readonly unknown[];
}

const REMEDY = 'a class-validator decorator or @McpProperty(…)';

/** Reads DTO classes. Models are shared, so a class that many tools use is read once. */
export class DtoReader implements ShapeContext {
  private readonly models = new WeakMap<Type, ObjectModel>();
  private unfinished: Type[] = [];

  constructor(
    readonly direction: Direction,
    readonly policy: InputPolicy = {},
  ) {}

  classShape(dto: Type): Shape {
    let model = this.models.get(dto);
    if (model) return { kind: 'object', model };
    const isOutermost = this.unfinished.push(dto) === 1;
    // Registered first, because a field may lead back to this class.
    this.models.set(dto, (model = { name: dto.name, dto, fields: [], computed: [] }));
    try {
      this.fill(model, dto);
    } catch (error) {
      for (const tainted of this.unfinished) this.models.delete(tainted);
      throw error;
    } finally {
      if (isOutermost) this.unfinished = [];
    }
    return { kind: 'object', model };
  }

  fill(model: ObjectModel, dto: Type, inferred: ReadonlyMap<string, InferredProperty> = new Map()): void {
    const isInput = this.direction === 'input';
    const allRules = readRules(dto);
    const { exposesOnly, properties } = readTransformation(dto, this.direction, this.policy.groups);
    if (isBundledApart && [...allRules.values()].flat().some(isCopied))
      throw new DefinitionError(
        `${dto.name} is a mapped type, which in this bundle has lost its source's @Exclude, @Type and @Transform; ${BUNDLE_REMEDY}`,
      );
    const swaggerProperties = readSwaggerProperties(dto);
    const names = new Set([
      ...inferred.keys(),
      ...allRules.keys(),
      ...properties.keys(),
      ...swaggerProperties.keys(),
    ]);

    const { selections, isRoute, isUpdate } = this.policy;
    const select = selectRules(dto, selections);
    const instances = isInput ? [construct(dto, isRoute), construct(dto, isRoute)] : [];
    const problems = new ProblemList();

    for (const property of names) {
      const rules = allRules.get(property) ?? [];
      const transformation = properties.get(property);
      const swagger = swaggerProperties.get(property);
      const hint = inferred.get(property);
      const selected = select(property, rules);
      if (isInput && isComputed(dto, property)) {
        model.computed!.push({
          name: property,
          property,
          shape: { kind: 'any' },
          required: false,
          rules: selected.rules,
        });
        continue;
      }
      if (
        (transformation?.isHidden ?? exposesOnly) ||
        (isInput
          ? (swagger?.readOnly && rules.length === 0) ||
            selected.isForbidden ||
            hint?.isHidden ||
            isHiddenFromSwagger(dto, property)
          : swagger?.writeOnly)
      )
        continue;
      const initials = instances.map((instance) =>
        Object.hasOwn(instance, property) ? instance[property] : undefined,
      );
      const isPartial =
        isInput && (isUpdate ?? (!!transformation?.declared?.isPartial || isMadePartial(rules)));
      model.isUpdate ||= isPartial;
      const facts = { property, rules, selected, isPartial, transformation, swagger, hint, initials };
      problems.attempt(`${dto.name}.${property}`, () => model.fields.push(this.fieldOf(dto, facts)));
    }
    problems.throwIfAny();
    if (isRoute) model.isOpen = names.size === 0;
    else if (model.fields.length === 0) {
      throw new DefinitionError(
        `${dto.name} has no decorated fields to publish; give each of them ${REMEDY.replace('…', '')}`,
      );
    }
  }

  private fieldOf(
    dto: Type,
    {
      property,
      rules: typeRules,
      selected,
      isPartial,
      transformation,
      swagger,
      hint,
      initials,
    }: PropertyFacts,
  ): Field {
    const { rules, skipsAbsent, skipsNull } = selected;
    const isInput = this.direction === 'input';
    const options = transformation?.declared?.options;
    if (
      isInput &&
      transformation?.declared?.isOfUnknownMappedType &&
      typeRules.length === 0 &&
      options?.required === undefined
    )
      throw new DefinitionError(
        'a mapped type that is not known has copied it, so it may be optional or not; give it a class-validator decorator, or keep class names in the build',
      );
    const reflected: unknown =
      Reflect.getMetadata('design:type', dto.prototype, property) ??
      transformation?.declared?.reflected ??
      transformation?.type?.reflectedType;
    const guess = options?.type ? undefined : hint?.shape();
    const { type } = transformation ?? {};
    // The declared type knows more than the class that `@Type` names, unless there is a discriminator.
    const isKnown =
      options?.type ??
      (guess && !type?.options?.discriminator && someShape(guess, ({ kind }) => kind === 'object'));
    const typed = type && !isKnown ? unlessUnknown(this, () => this.typedShape(type, dto)) : undefined;
    const shape = shapeOfValue(
      {
        options,
        rules: typeRules,
        enforced: rules,
        skipsNull,
        typed,
        swagger: swagger?.options,
        inferred: guess,
        description: hint?.description,
        reflected,
      },
      this,
      REMEDY,
    );
    const transforms = transformation?.transforms.length ? transformation.transforms : undefined;
    const [first, second] = initials;
    const fallback = isInput && !isPartial ? wireFormOf(options?.default, shape) : undefined;
    // An initializer such as `new Date()` is no default that a schema could state.
    const isConstant = !isPartial && !(first instanceof Date) && isDeepStrictEqual(first, second);
    const constant = isConstant ? wireFormOf(first, shape) : undefined;
    const published = fallback ?? constant ?? swagger?.options.default;
    if (published != null && isInput && !isPartial)
      shape.keywords = { ...shape.keywords, default: published };

    const isDeclaredOptional = options?.required === false || fallback !== undefined;
    const isSaidOptional =
      rules.length > 0 ? !hint || hint.isOptional : (hint?.isOptional ?? swagger?.options.required === false);
    // Whether a serializer adds a field of a group is not known.
    const isOfGroup =
      !isInput &&
      !!this.policy.groups &&
      !!readTransformation(dto, 'output').properties.get(property)?.isHidden;
    const isOptional =
      skipsAbsent ||
      isOfGroup ||
      rules.some(isCondition) ||
      first !== undefined ||
      (isSaidOptional && !rules.some(refusesAbsence));
    return {
      name: transformation?.name ?? property,
      property,
      shape,
      required: options?.required ?? !(isDeclaredOptional || isOptional),
      fallback,
      rules,
      initial: constant,
      dropsInitializer: isPartial && first !== undefined,
      skipsRulesWhenAbsent: isDeclaredOptional || skipsAbsent,
      skipsRulesWhenNull: options?.nullable || skipsNull,
      outputTransforms: transformation?.outputTransforms,
      transforms,
      asText:
        transforms && isInput && !this.policy.isRoute
          ? textFormFor(transforms, property, shape.kind)
          : undefined,
      isTyped: !!transformation?.type,
      isExposed: transformation?.isExposed && transformation.transforms.length > 0,
    };
  }

  private typedShape(
    { typeFunction, reflectedType, options, propertyName }: TypeMetadata,
    dto: Type,
  ): Shape | undefined {
    const { discriminator, keepDiscriminatorProperty } = options ?? {};
    if (discriminator) {
      const tagged = discriminator.subTypes.map(({ name, value }) =>
        this.taggedShape(value, {
          name: discriminator.property,
          property: keepDiscriminatorProperty ? discriminator.property : undefined,
          shape: enumShape([name]),
          required: true,
        }),
      );
      return { kind: 'union', options: tagged };
    }
    const data = new Proxy(Object.create(dto.prototype) as JsonObject, {
      get(): never {
        throw new DefinitionError(
          'its @Type depends on the data, which a schema cannot follow; give @Type a discriminator',
        );
      },
    });
    const named: unknown =
      typeFunction?.({ newObject: data, object: data, property: propertyName }) ?? reflectedType;
    return named === undefined || named === Object || named === Array
      ? undefined
      : shapeOfReference(named, this);
  }

  private taggedShape(dto: Type, tag: Field): Shape {
    const { model } = this.classShape(dto) as Shape & { kind: 'object' };
    let fields: Field[] | undefined;
    return {
      kind: 'object',
      model: {
        ...model,
        // Read late: in a recursive union the subtype is still being filled.
        get fields(): Field[] {
          const own = model.fields.find((field) => field.name === tag.name);
          return (fields ??= [
            { ...tag, property: tag.property ?? own?.property },
            ...model.fields.filter((field) => field !== own),
          ]);
        },
      },
    };
  }
}

export const DTO_READERS: Readonly<Record<Direction, DtoReader>> = {
  input: new DtoReader('input'),
  output: new DtoReader('output'),
};

const readersByPolicy = new Map<string, DtoReader>([['{}', DTO_READERS.input]]);

export function dtoReaderFor(policy: InputPolicy): DtoReader {
  const key = JSON.stringify(policy);
  if (!readersByPolicy.has(key)) readersByPolicy.set(key, new DtoReader('input', policy));
  return readersByPolicy.get(key)!;
}

function isComputed(dto: Type, property: string): boolean {
  const descriptor = lineageOf(dto)
    .map((owner) => Object.getOwnPropertyDescriptor(owner.prototype, property))
    .findLast(Boolean);
  return !!descriptor && !descriptor.set;
}

/** A route's DTO may never be built: without a `ValidationPipe` it is only a type. */
function construct(dto: Type, isRoute: boolean | undefined): JsonObject {
  try {
    return new dto() as JsonObject;
  } catch (error) {
    if (isRoute) return {};
    throw new DefinitionError(
      `new ${dto.name}() must work without arguments, but it threw: ${(error as Error).message}`,
    );
  }
}
