import type { Type } from '@nestjs/common';
import { type Direction, readTransformation } from '../class-metadata/transformer-metadata.js';
import { DTO_READERS, type DtoReader } from '../dto/dto-reader.js';
import type { Field, ObjectModel, Shape } from '../shape/shape.js';
import {
  type EmittedShape,
  type EmittedSignature,
  type MemberSpec,
  type MethodSpec,
  type ObjectSpec,
  SIGNATURE,
} from './signature.js';

/** What the compiler plugin read from one method, as shapes. */
export class InferredTypes {
  readonly spec: MethodSpec;
  private readonly models = { input: new Map<number, ObjectModel>(), output: new Map<number, ObjectModel>() };

  private constructor(
    private readonly emitted: EmittedSignature,
    private readonly reader: DtoReader = DTO_READERS.input,
  ) {
    this.spec = JSON.parse(emitted.json) as MethodSpec;
  }

  static of(prototype: object, methodName: string): InferredTypes | undefined {
    const emitted = Reflect.getOwnMetadata(SIGNATURE, prototype, methodName) as EmittedSignature | undefined;
    return emitted && new InferredTypes(emitted);
  }

  /** The same signature, with its DTOs read under another policy. */
  readBy(reader: DtoReader): InferredTypes {
    return reader === this.reader ? this : new InferredTypes(this.emitted, reader);
  }

  shapeOfMember(
    { type, description }: Omit<MemberSpec, 'name'>,
    direction: Direction = 'input',
  ): Shape | undefined {
    return type && { ...this.shapeOf(type, direction), ...(description && { keywords: { description } }) };
  }

  shapeOf(type: EmittedShape, direction: Direction): Shape {
    const inner = (child: EmittedShape): Shape => this.shapeOf(child, direction);
    switch (type.kind) {
      case 'array':
        return { ...type, items: inner(type.items) };
      case 'tuple':
        return { ...type, elements: type.elements.map(inner), rest: type.rest && inner(type.rest) };
      case 'record':
        return { ...type, values: inner(type.values) };
      case 'union':
        return { ...type, options: type.options.map(inner) };
      case 'object':
        return { kind: 'object', nullable: type.nullable, model: this.modelOf(type.index, direction) };
      default:
        return { ...type };
    }
  }

  private modelOf(index: number, direction: Direction): ObjectModel {
    const known = this.models[direction].get(index);
    if (known) return known;
    const spec = this.spec.objects[index]!;
    const dto = spec.classIndex === undefined ? undefined : (this.emitted.classes()[spec.classIndex] as Type);
    const isUpdate = direction === 'input' && this.reader.policy.isUpdate;
    const model: ObjectModel = { name: spec.name, dto, fields: [], computed: [], isUpdate };
    // Registered first, because a member may lead back to this type.
    this.models[direction].set(index, model);
    if (!dto) model.fields.push(...spec.members.map((member) => this.fieldOf(member, direction)));
    else if (direction === 'output') model.fields.push(...this.serializedFields(spec, dto));
    else {
      const hints = spec.members.map(
        (member) =>
          [
            member.name,
            {
              shape: () => this.shapeOfMember(member),
              isOptional: !!member.isOptional,
              isHidden: member.isHidden,
              description: member.description,
            },
          ] as const,
      );
      this.reader.fill(model, dto, new Map(hints));
    }
    return model;
  }

  private fieldOf(member: MemberSpec, direction: Direction): Field {
    return {
      name: member.name,
      property: member.name,
      shape: this.shapeOfMember(member, direction)!,
      required: !member.isOptional,
    };
  }

  /** What an instance becomes in JSON. Validators play no part: they could make a correct result fail. */
  private serializedFields({ members }: ObjectSpec, dto: Type): Field[] {
    const { exposesOnly, properties } = readTransformation(dto, 'output', this.reader.policy.groups);
    const withoutGroups = readTransformation(dto, 'output').properties;
    return members.flatMap((member) => {
      const property = properties.get(member.name);
      if ((property?.isHidden ?? exposesOnly) || (member.isAccessor && !property?.isExposed)) return [];
      const description = property?.declared?.options.description ?? member.description;
      const isReshaped = !!property?.transforms.length || !!property?.type?.options?.discriminator;
      const field = this.fieldOf(
        isReshaped
          ? { ...member, description, type: { kind: 'any' }, isOptional: true }
          : {
              ...member,
              description,
              isOptional: member.isOptional ?? withoutGroups.get(member.name)?.isHidden,
            },
        'output',
      );
      return [
        { ...field, name: property?.name ?? member.name, outputTransforms: property?.outputTransforms },
      ];
    });
  }
}
