/** Gives the generated code a value, and returns the name that it goes by there. */
export type Bind = (value: unknown) => string;

/**
 * A function of two arguments with one statement for each field, written at its first use.
 *
 * A loop over fields sees every class at one call site, which V8 cannot optimize: on large input it took
 * four times as long. The text holds only field names, through `literal`, and never anything from a client.
 */
export function unrolled<First, Second, Result>(
  parameters: string,
  write: (bind: Bind) => string[],
): (first: First, second: Second) => Result {
  type Generated = (first: First, second: Second) => Result;
  const holder: { run: Generated } = {
    run(first, second) {
      const values: unknown[] = [];
      const body = write((value) => `$${values.push(value) - 1}`).join('\n');
      const names = values.map((_, index) => `$${index} = values[${index}]`);
      const source = `'use strict'; ${names.map((name) => `const ${name};`).join(' ')} return (${parameters}) => {\n${body}\n};`;
      holder.run = (new Function('values', source) as (values: unknown[]) => Generated)(values);
      return holder.run(first, second);
    },
  };
  return (first, second) => holder.run(first, second);
}

export const literal = (name: string): string => JSON.stringify(name);
