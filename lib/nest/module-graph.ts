import type { DynamicModule, ForwardReference, Type } from '@nestjs/common';

type Imported = Type | DynamicModule | ForwardReference | Promise<DynamicModule> | undefined;

/** The modules and controllers of an app that has not been created yet. */
export async function readModuleGraph(
  root: Type | DynamicModule,
): Promise<{ modules: Set<unknown>; controllers: Type[] }> {
  const modules = new Set<unknown>();
  const controllers: Type[] = [];
  async function visit(imported: Imported): Promise<void> {
    const module = await imported;
    if (!module || modules.has(module)) return;
    modules.add(module);
    if ('forwardRef' in module) return visit((module.forwardRef as () => Imported)());
    const read = (key: 'imports' | 'controllers'): unknown[] =>
      ((typeof module === 'function' ? Reflect.getMetadata(key, module) : module[key]) ?? []) as unknown[];
    controllers.push(...(read('controllers') as Type[]).filter(Boolean));
    if (typeof module !== 'function') await visit(module.module);
    for (const child of read('imports')) await visit(child as Imported);
  }
  await visit(root);
  return { modules, controllers };
}
