import type { ScalarKind } from '../shape/shape.js';

/** The metadata key under which the compiler plugin leaves a method's signature. */
export const SIGNATURE = 'nest-mcp-server:signature';

/** The plugin's section of Nest's metadata file. */
export const METADATA_SECTION = 'mcpSignatures';

/** A TypeScript type, as far as JSON can carry it. An object is an index into the signature's `objects`. */
export type TypeSpec = { nullable?: boolean } & (
  | { kind: ScalarKind }
  | { kind: 'enum'; values: unknown[]; listed: unknown[] }
  | { kind: 'array'; items: TypeSpec; asSet?: boolean }
  | { kind: 'tuple'; elements: TypeSpec[]; minLength: number; rest?: TypeSpec }
  | { kind: 'record'; values: TypeSpec; asMap?: boolean }
  | { kind: 'union'; options: TypeSpec[] }
  | { kind: 'object'; index: number }
);

export interface MemberSpec {
  name: string;
  /** Absent where only decorators can say. */
  type?: TypeSpec;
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
  returns?: TypeSpec;
  objects: ObjectSpec[];
}

/** What the plugin emits. JSON text compiles faster than the same as syntax. */
export interface EmittedSignature {
  readonly json: string;
  classes(): unknown[];
}
