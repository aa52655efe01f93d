import ts from 'typescript';
import { throwProblems } from './diagnostics.js';
import { decoratedMethods, readMethods } from './method-reader.js';
import { compileIn } from './transformer.js';

let shared: ts.Program | undefined;

/** For test runners, which compile one file at a time. Types need a program, so one is made where they have none. */
export function fileByFile(
  { options, fileNames }: ts.ParsedCommandLine,
  given?: () => ts.Program | undefined,
): ts.TransformerFactory<ts.SourceFile> {
  const programOf = (file: ts.SourceFile): ts.Program => {
    const program = given?.();
    // With `isolatedModules`, ts-jest's program holds that one file.
    if (program?.getSourceFile(file.fileName) === file && !program.getCompilerOptions().noResolve)
      return program;
    if (shared?.getSourceFile(file.fileName)?.text !== file.text)
      shared = ts.createProgram([...fileNames, file.fileName], options);
    return shared;
  };
  return (context) => (file) => {
    const original = ts.getOriginalNode(file, ts.isSourceFile);
    if (decoratedMethods(original).length === 0) return file;
    const program = programOf(original);
    const { methods, problems } = readMethods(program, program.getSourceFile(file.fileName)!, true);
    throwProblems(problems);
    return compileIn(methods, file, context);
  };
}
