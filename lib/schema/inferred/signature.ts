import type { ShapeOf } from '../shape/shape.js';

/** The metadata key under which the compiler plugin leaves a method's signature. */
export const SIGNATURE = 'nest-mcp-server:signature';

/** The plugin's section of Nest's metadata file. */
export const METADATA_SECTION = 'mcpSignatures';

/** A TypeScript type, as far as JSON can carry it. An object is an index into the signature's `objects`. */
export type EmittedShape = ShapeOf<{ index: number }>;

export interface MemberSpec {
  name: string;
  /** Absent where only decorators can say. */
  type?: EmittedShape;
  isOptional?: boolean;
  description?: string;
}

export interface ObjectSpec {
  name: string;
  /** An index into the signature's `classes`. */
  classIndex?: number;
  members: (MemberSpec & { isAccessor?: boolean; isHidden?: boolean })[];
}

export interface ParameterSpec extends MemberSpec {
  /** A literal default, as the method would get it. */
  initial?: unknown;
  isDestructured?: boolean;
  frameworkType?: string;
}

export interface MethodSpec {
  description?: string;
  parameters: ParameterSpec[];
  returns?: EmittedShape;
  objects: ObjectSpec[];
}

/** What the plugin emits. JSON text compiles faster than the same as syntax. */
export interface EmittedSignature {
  readonly json: string;
  classes(): unknown[];
}
