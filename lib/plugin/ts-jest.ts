import type ts from 'typescript';
import { fileByFile } from './file-by-file.js';

/** What the hook needs of ts-jest's compiler. */
interface TsJestCompiler {
  /** With `isolatedModules` it cannot resolve types, and the plugin makes its own. */
  readonly program?: ts.Program;
  /** Holds the project's tsconfig. */
  readonly configSet: { readonly parsedTsConfig: ts.ParsedCommandLine };
}

/** With `version`, the key of jest's cache. */
export const name = 'nest-mcp-server';
/** With `name`, the key of jest's cache. */
export const version = 1;

/** The hook of ts-jest's `astTransformers`. */
export function factory(compiler: TsJestCompiler): ts.TransformerFactory<ts.SourceFile> {
  return fileByFile(compiler.configSet.parsedTsConfig, () => compiler.program);
}
