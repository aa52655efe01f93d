import { addToModule, type Rule, type Tree } from './project.js';
import { addImport, addToList, addToTsJest } from './source-edits.js';

const PACKAGE = 'nest-mcp-server';
const PLUGIN = `${PACKAGE}/plugin`;
const MANUAL = `see node_modules/${PACKAGE}/docs/compiler-plugin.md`;
const TEST_CONFIGURATION = /^(jest|vitest)[.-].*\.(json|[cm]?[jt]s)$/;

interface CompilerOptions {
  plugins?: (string | { name: string })[];
  builder?: string | { type: string };
}

interface CliConfiguration {
  sourceRoot?: string;
  compilerOptions?: CompilerOptions;
  projects?: Record<string, CliConfiguration>;
}

function addToBuild(tree: Tree, sourceRoot: string, warn: (message: string) => void): void {
  if (!tree.exists('nest-cli.json')) return warn(`There is no nest-cli.json to add the plugin to; ${MANUAL}`);
  const configuration = JSON.parse(tree.readText('nest-cli.json')) as CliConfiguration;
  const shared = (configuration.compilerOptions ??= {});
  const own = Object.values(configuration.projects ?? {}).find(
    (project) => project.sourceRoot === sourceRoot,
  )?.compilerOptions;
  const plugins = own?.plugins ?? (shared.plugins ??= []);
  if (plugins.some((plugin) => (typeof plugin === 'string' ? plugin : plugin.name).startsWith(PACKAGE)))
    return;
  plugins.push(PACKAGE);
  tree.overwrite('nest-cli.json', `${JSON.stringify(configuration, null, 2)}\n`);
  const builder = own?.builder ?? shared.builder;
  const type = typeof builder === 'object' ? builder.type : builder;
  if (type === 'swc' || type === 'rspack')
    warn(`With ${type}, the plugin needs two more lines in main.ts; ${MANUAL}`);
}

function addToTests(tree: Tree, warn: (message: string) => void): void {
  const files = ['', 'test/'].flatMap((folder) =>
    tree
      .getDir(`/${folder}`)
      .subfiles.filter((name) => TEST_CONFIGURATION.test(name) && !name.includes('setup'))
      .map((name) => folder + name),
  );
  const hasJestKey = 'jest' in (JSON.parse(tree.readText('package.json')) as object);
  for (const path of hasJestKey ? [...files, 'package.json'] : files) {
    const text = tree.readText(path);
    if (text.includes(PLUGIN)) continue;
    const isVitest = path.includes('vitest');
    const edited = isVitest
      ? addToList(text, 'defineConfig', 'plugins', 'mcpVitePlugin()')
      : addToTsJest(text, PLUGIN, path.endsWith('.json'));
    if (edited) tree.overwrite(path, isVitest ? addImport(edited, 'mcpVitePlugin', PLUGIN) : edited);
    else warn(`Add the plugin to ${path} yourself; ${MANUAL}`);
  }
}

/** `nest add nest-mcp-server`. What it cannot edit safely it leaves, and says so. */
export function nestAdd({ sourceRoot = 'src' }: { sourceRoot?: string }): Rule {
  return (tree, { logger }) => {
    const warn = (message: string): void => logger.warn(message);
    const path = `${sourceRoot}/app.module.ts`;
    const isImported = tree.exists(path) && /\bMcpModule\b/.test(tree.readText(path));
    if (!isImported && !addToModule(tree, path, 'imports', 'McpModule.forRoot()', PACKAGE))
      warn(`Add McpModule.forRoot(), from ${PACKAGE}, to the imports of your root module`);
    addToBuild(tree, sourceRoot, warn);
    addToTests(tree, warn);
  };
}
