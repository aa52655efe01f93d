import ts from 'typescript';
import { decoratedMethods, readMethods, throwProblems } from './method-reader.js';
import { compileIn } from './transformer.js';

interface TsJestCompiler {
  readonly program?: ts.Program;
  readonly configSet: { readonly parsedTsConfig: ts.ParsedCommandLine };
}

/** With `version`, the key of jest's cache. */
export const name = 'nest-mcp-server';
export const version = 1;

/** The hook of ts-jest's `astTransformers`. */
export function factory(compiler: TsJestCompiler): ts.TransformerFactory<ts.SourceFile> {
  return (context) => (file) => {
    const original = ts.getOriginalNode(file, ts.isSourceFile);
    if (decoratedMethods(original).length === 0) return file;
    const program =
      compiler.program?.getSourceFile(file.fileName) === original
        ? compiler.program
        : ownProgram(compiler, original);
    const { methods, problems } = readMethods(program, program.getSourceFile(file.fileName)!, true);
    throwProblems(problems);
    return compileIn(methods, file, context);
  };
}

let shared: ts.Program | undefined;

/** With `isolatedModules`, ts-jest has no program, and types need one. */
function ownProgram({ configSet }: TsJestCompiler, { fileName, text }: ts.SourceFile): ts.Program {
  const { options, fileNames } = configSet.parsedTsConfig;
  if (shared?.getSourceFile(fileName)?.text !== text)
    shared = ts.createProgram([...fileNames, fileName], options);
  return shared!;
}
