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
  let copy: JsonObject | undefined;
  // V8 reads the values straight from the object's layout, if the loop and the test are spelled like this.
  for (const key in object) {
    if (!Object.prototype.hasOwnProperty.call(object, key)) continue;
    const value = object[key];
    const mapped = map(value, key, context);
    if (copy === undefined) {
      if (mapped === value && mapped !== undefined) continue;
      copy = {};
      const keys = Object.keys(object);
      for (const earlier of keys.slice(0, keys.indexOf(key))) setOwn(copy, earlier, object[earlier]);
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
    if (mapped !== item) (copy ??= [...items])[index] = mapped;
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

/** Shows a client's text inside a message: short, and on one line. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text);
}

/** What the app passes to its own callback through the module, which cannot know its type. Annotate the parameter to have it checked. */
export type Unchecked = ReturnType<typeof JSON.parse>;
