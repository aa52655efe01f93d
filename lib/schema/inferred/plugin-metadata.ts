import { type EmittedSignature, METADATA_SECTION, type MethodSpec, SIGNATURE } from './signature.js';

type Section = [
  file: Promise<Record<string, Function>>,
  classes: Record<string, Record<string, EmittedSignature>>,
][];

/** Gives each method the signature that the tsc builder would have compiled into it. */
export async function applyPluginMetadata(metadata: Record<string, unknown>): Promise<void> {
  const sections = Object.values(metadata).flatMap(
    (plugin) => (plugin as Record<string, Section | undefined>)[METADATA_SECTION] ?? [],
  );
  for (const [file, classes] of sections) {
    const exported = await file;
    for (const [className, methods] of Object.entries(classes)) {
      for (const [methodName, signature] of Object.entries(methods)) {
        const prototype = exported[className]?.prototype as Record<string, Function> | undefined;
        if (
          !prototype?.[methodName] ||
          !isCurrent(JSON.parse(signature.json) as MethodSpec, prototype, methodName)
        )
          throw new Error(
            `The plugin's metadata.ts is older than ${className}.${methodName}; build again with "typeCheck": true`,
          );
        Reflect.defineMetadata(SIGNATURE, signature, prototype, methodName);
      }
    }
  }
}

/** The file is made apart from the code, and with two parameters swapped it would give each the other's value. */
function isCurrent(
  { parameters }: MethodSpec,
  prototype: Record<string, Function>,
  methodName: string,
): boolean {
  if (parameters.length === 0) return true;
  const types = Reflect.getOwnMetadata('design:paramtypes', prototype, methodName) as unknown[] | undefined;
  if (types && types.length !== parameters.length) return false;
  const names = parameterNamesOf(String(prototype[methodName]), methodName);
  // A minifier leaves no names to compare, and a bundler may number one.
  const isMinified =
    names?.every((name) => name.length <= 2) && !parameters.some(({ name }) => name && names.includes(name));
  return (
    !names ||
    !!isMinified ||
    parameters.every(
      ({ name }, index) => names[index]?.replace(/[$_]?\d*$/, '') === name.replace(/[$_]?\d*$/, ''),
    )
  );
}

/** Nothing but its text tells a function's parameter names. `undefined` for a wrapper that a decorator has put in its place. */
function parameterNamesOf(source: string, methodName: string): string[] | undefined {
  const start = source.indexOf('(');
  if (
    source
      .slice(0, start)
      .replace(/^async\s+/, '')
      .trim() !== methodName
  )
    return undefined;
  const list = source.slice(start + 1).replace(/\/\*[^]*?\*\/|\/\/.*|(["'`])(?:\\.|(?!\1)[^\\])*\1/g, '');
  const parts = [''];
  for (let index = 0, depth = 0; depth >= 0 && index < list.length; index++) {
    const character = list[index]!;
    depth += '([{'.includes(character) ? 1 : ')]}'.includes(character) ? -1 : 0;
    if (depth === 0 && character === ',') parts.push('');
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => /^\s*([\p{ID_Continue}$]*)/u.exec(part)![1]!);
}
