/** An object as JSON carries it. */
export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads a key that a client chose: `constructor` and its like are plain data. */
export function getOwn<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a key that a client chose: `__proto__` is plain data. */
export function setOwn(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Maps an object's values, leaving out `undefined`. Returns the same object when nothing changed. */
export function mapValues<Context>(
  object: JsonObject,
  map: (value: unknown, key: string, context: Context) => unknown,
  context: Context,
): JsonObject {
  const keys = Object.keys(object);
  let copy: JsonObject | undefined;
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index]!;
    const value = object[key];
    const mapped = map(value, key, context);
    if (copy === undefined) {
      if (mapped === value && mapped !== undefined) continue;
      copy = {};
      for (let earlier = 0; earlier < index; earlier++) setOwn(copy, keys[earlier]!, object[keys[earlier]!]);
    }
    if (mapped !== undefined) setOwn(copy, key, mapped);
  }
  return copy ?? object;
}

/** Maps an array's items. Returns the same array when nothing changed. */
export function mapItems<Context>(
  items: unknown[],
  map: (item: unknown, index: number, context: Context) => unknown,
  context: Context,
): unknown[] {
  let copy: unknown[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const mapped = map(item, index, context);
    if (mapped !== item) (copy ??= items.slice())[index] = mapped;
  }
  return copy ?? items;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, child: unknown) =>
    isJsonObject(child)
      ? Object.fromEntries(Object.entries(child).toSorted(([a], [b]) => (a < b ? -1 : 1)))
      : child,
  );
}

/** The JSON text of an object without its braces, ready to be joined with other members. */
export function membersOf(object: object): string {
  return JSON.stringify(object).slice(1, -1);
}

/** Shows a client's text inside a message: short, and on one line. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text);
}
