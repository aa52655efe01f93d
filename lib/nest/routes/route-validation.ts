import { type ConvertedInput, InputSchema } from '../../schema/input-schema.js';
import { compileHydrator, type Hydrator } from '../../schema/shape/hydrator.js';
import type { Field, ObjectModel, Shape } from '../../schema/shape/shape.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';
import { buildsMetatype } from '../validation-pipes.js';
import { isAppPipe } from './pipe-evidence.js';
import type { RoutePart } from './route-parts.js';

const AS_GIVEN = { parsesStrings: false, dropsNulls: false, stripsUnknown: true };

/** What the module checks of a route's arguments after its guards: its own constraints, and each DTO that no pipe covers. */
export class RouteValidation {
  private readonly checkOwn: Hydrator;
  private readonly uncovered: InputSchema[] = [];

  constructor(
    private readonly shape: Shape & { kind: 'object' },
    private readonly parts: readonly RoutePart[],
  ) {
    this.checkOwn = compileHydrator(ownConstraintsOf(shape));
  }

  async prepare(): Promise<void> {
    const published = this.shape.model.fields;
    for (const { unvalidated, pipes, location } of this.parts) {
      if (unvalidated?.kind !== 'object') continue;
      const ofApp = pipes.filter(isAppPipe);
      if ((await Promise.all(ofApp.map((pipe) => buildsMetatype(pipe, 'body')))).includes(true)) continue;
      const fields = unvalidated.model.fields
        .filter((field) =>
          published.some(({ name, shape }) => name === field.name && shape.kind === field.shape.kind),
        )
        // Those of a URL's fields read text, and the arguments have their types already.
        .map((field) => (location === 'body' ? field : { ...field, transforms: undefined }));
      this.uncovered.push(InputSchema.fromShape({ kind: 'object', model: { ...unvalidated.model, fields } }));
    }
  }

  check(input: ConvertedInput): MaybePromise<void> {
    this.checkOwn(input.value, input.issues);
    return this.uncovered.length > 0 ? this.checkUncovered(input) : undefined;
  }

  private async checkUncovered({ value, issues }: ConvertedInput): Promise<void> {
    for (const schema of this.uncovered) {
      const part = schema.convert(value, AS_GIVEN);
      await schema.build(part);
      issues.list.push(...part.issues.list);
    }
  }
}

function ownConstraintsOf(shape: Shape, seen = new Map<ObjectModel, ObjectModel>()): Shape {
  const { constraints } = shape;
  if (shape.kind === 'array')
    return { kind: 'array', constraints, items: ownConstraintsOf(shape.items, seen) };
  if (shape.kind === 'record')
    return { kind: 'record', constraints, values: ownConstraintsOf(shape.values, seen) };
  if (shape.kind !== 'object') return { kind: 'any', constraints };
  if (!seen.has(shape.model)) {
    const fields: Field[] = [];
    seen.set(shape.model, { name: shape.model.name, fields });
    for (const { name, shape: child } of shape.model.fields)
      fields.push({ name, property: name, required: false, shape: ownConstraintsOf(child, seen) });
  }
  return { kind: 'object', constraints, model: seen.get(shape.model)! };
}
