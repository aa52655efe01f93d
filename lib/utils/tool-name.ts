import { digest } from './digest.js';

const LONGEST_NAME = 64;

/** Short and without dots, as model APIs want. */
export function toPortableName(text: string): string {
  const name = text.replace(/[^\w-]/g, '_');
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 9)}_${digest(name).slice(0, 8)}` : name;
}
