import { addImport, addToList } from './source-edits.js';

/** What is used of the Nest CLI's schematics, which are then no dependency. */
export interface Tree {
  exists(path: string): boolean;
  readText(path: string): string;
  create(path: string, text: string): void;
  overwrite(path: string, text: string): void;
  getDir(path: string): { readonly subfiles: readonly string[] };
}

export interface Context {
  readonly logger: { warn(message: string): void };
}

export type Rule = (tree: Tree, context: Context) => void;

/** What a relative import ends with. */
export const extensionIn = (tree: Tree): string =>
  (JSON.parse(tree.readText('package.json')) as { type?: string }).type === 'module' ? '.js' : '';

/** False if the module is not there, or does not list that property literally. */
export function addToModule(tree: Tree, path: string, property: string, item: string, from: string): boolean {
  const edited = tree.exists(path) && addToList(tree.readText(path), 'Module', property, item);
  if (edited) tree.overwrite(path, addImport(edited, item.split('.')[0]!, from));
  return !!edited;
}
