import { dirname, resolve } from 'node:path';
import ts from 'typescript';
import { fileByFile } from './file-by-file.js';
import { decoratedMethods } from './method-reader.js';

/** The compiler plugin for Vitest. Add `mcpVitePlugin()` to `plugins` in its configuration. */
export function mcpVitePlugin(tsconfig = 'tsconfig.json'): {
  name: string;
  enforce: 'pre';
  transform(code: string, id: string): { code: string; map: string | undefined } | undefined;
} {
  const { config, error } = ts.readConfigFile(tsconfig, ts.sys.readFile);
  if (error) throw new Error(ts.flattenDiagnosticMessageText(error.messageText, '\n'));
  const project = ts.parseJsonConfigFileContent(config, ts.sys, dirname(resolve(tsconfig)));
  const compilerOptions = {
    ...project.options,
    module: ts.ModuleKind.ESNext,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    sourceMap: true,
    inlineSourceMap: false,
    // Or the map would name its source as seen from the build's folder, and coverage would not find it.
    outDir: undefined,
    sourceRoot: undefined,
  };
  return {
    name: 'nest-mcp-server',
    enforce: 'pre',
    transform(code, id) {
      // Coverage asks for a file that no test has loaded with a query.
      const fileName = id.split('?')[0]!;
      if (
        !/\.m?ts$/.test(fileName) ||
        decoratedMethods(ts.createSourceFile(fileName, code, ts.ScriptTarget.Latest, true)).length === 0
      )
        return undefined;
      const { outputText, sourceMapText } = ts.transpileModule(code, {
        fileName,
        compilerOptions,
        transformers: { before: [fileByFile(project)] },
      });
      return { code: outputText.replace(/\n\/\/# sourceMappingURL=.*$/, ''), map: sourceMapText };
    },
  };
}
