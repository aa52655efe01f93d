import { posix } from 'node:path';
import { addToModule, extensionIn, type Rule, type Tree } from './project.js';

interface ToolOptions {
  name?: string;
  path?: string;
  sourceRoot?: string;
  spec?: boolean;
  flat?: boolean;
  specFileSuffix?: string;
  skipImport?: boolean;
}

const providerOf = (
  className: string,
  toolName: string,
): string => `import { Injectable } from '@nestjs/common';
import { Tool, ToolArg } from 'nest-mcp-server';

@Injectable()
export class ${className} {
  @Tool({ description: 'Say what this does, and when a model should use it' })
  ${toolName}(@ToolArg('query') query: string) {
    return \`You asked for \${query}\`;
  }
}
`;

const specOf = (
  className: string,
  toolName: string,
  from: string,
): string => `import { Test, TestingModule } from '@nestjs/testing';
import { McpModule } from 'nest-mcp-server';
import { McpTestClient } from 'nest-mcp-server/testing';
import { ${className} } from '${from}';

describe('${className}', () => {
  let app: TestingModule;

  beforeEach(async () => {
    app = await Test.createTestingModule({
      imports: [McpModule.forRoot()],
      providers: [${className}],
    }).compile();
  });

  afterEach(() => app.close());

  it('answers a call', async () => {
    const client = await McpTestClient.connect(app);
    const result = await client.callTool('${toolName}', { query: 'a' });
    expect(result.text).toBe('You asked for a');
  });
});
`;

/** As Nest's own schematics choose: the nearest folder that has one. */
function moduleAbove(tree: Tree, folder: string): string | undefined {
  const names = tree.getDir(`/${folder}`).subfiles.filter((name) => name.endsWith('.module.ts'));
  const found =
    names.find((name) => ['app', posix.basename(folder)].includes(name.split('.')[0]!)) ?? names[0];
  if (found) return posix.join(folder, found);
  return folder.includes('/') ? moduleAbove(tree, posix.dirname(folder)) : undefined;
}

/** `nest generate --collection nest-mcp-server tool <name>`. */
export function tool({
  name = '',
  path = '',
  sourceRoot = 'src',
  spec = true,
  flat,
  specFileSuffix = 'spec',
  skipImport,
}: ToolOptions): Rule {
  return (tree, { logger }) => {
    const words = posix
      .basename(name)
      .replace(/([a-z\d])([A-Z])/g, '$1-$2')
      .toLowerCase()
      .split(/[-_. ]+/);
    if (!/^[a-z][a-z\d]*$/.test(words.join('')))
      throw new Error('Give the tool a name of letters, digits and hyphens, such as search-cars');
    const pascal = words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
    const [className, toolName, fileName] = [
      `${pascal}Tools`,
      words[0] + pascal.slice(words[0]!.length),
      `${words.join('-')}.tools`,
    ];
    const folder = posix.join(sourceRoot, path, posix.dirname(name), flat ? '' : words.join('-'));
    const extension = extensionIn(tree);
    tree.create(`${folder}/${fileName}.ts`, providerOf(className, toolName));
    if (spec)
      tree.create(
        `${folder}/${fileName}.${specFileSuffix}.ts`,
        specOf(className, toolName, `./${fileName}${extension}`),
      );
    if (skipImport) return;
    const module = moduleAbove(tree, folder);
    const from = module && `./${posix.relative(posix.dirname(module), `${folder}/${fileName}`)}${extension}`;
    if (!from || !addToModule(tree, module, 'providers', className, from))
      logger.warn(`Add ${className} to the providers of a module`);
  };
}
