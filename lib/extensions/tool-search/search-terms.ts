import { stem } from 'porter2';

const STOP_WORDS = new Set(
  `a about after again all also am an and any are as at be been being both but by can could did do does for from had has
  have having he her here him his how i if in into is it its just me might more most much my no not of on only or other
  our please s shall she should so some such t than that the their them then there these they this those to too us very
  want was we were what when where which while who whom why will with would you your need like help know tell give
  provide`.split(/\s+/),
);
/** Words that requests are wrapped in. They may still be what tells two tools apart, so they only count less. */
const FILLERS = new Set(
  `able according actually additional already always among another anything appreciate around assist assistance available
  away back based before best between certain come comprehensive consider could curious currently detailed details
  different during each easy easily either else enough especially even ever every everything extremely far few find further
  get go going good great greatly hello hey hi highly however important include including information interested
  kindly least less let little ll look looking lot m make many may maybe must necessary new now offer often once one out
  over own particular possible quite rather re really regarding related relevant request require same see several show
  someone something specific specifically still suggest suitable sure take thank thing think thorough through try under
  until up upon use using various ve way well whether within without wonder yet`
    .split(/\s+/)
    .map(stem),
);
const FILLER_WEIGHT = 0.25;
const WITHOUT_SPACES =
  '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';
const RUNS = new RegExp(`([${WITHOUT_SPACES}]+)|(?:(?![${WITHOUT_SPACES}])[\\p{L}\\p{M}\\p{N}])+`, 'gu');
const CASE_CHANGE = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

/** Words, the parts of camelCase names beside the whole, and each pair of characters of a script without spaces. */
export function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (const [run, unspaced] of text.normalize('NFKC').matchAll(RUNS)) {
    const parts = unspaced ? [...run] : run.split(CASE_CHANGE);
    if (parts.length === 1) words.push(run);
    else if (unspaced)
      for (let index = 1; index < parts.length; index++) words.push(parts[index - 1]! + parts[index]!);
    else words.push(...parts, run);
  }
  return words;
}

/** One spelling for all forms of a word, or `undefined` for one that tells nothing. */
export function termOf(word: string): string | undefined {
  const plain = word
    .toLowerCase()
    .normalize('NFD')
    .replace(/[\u0300-\u036f]/g, '');
  return STOP_WORDS.has(plain) ? undefined : stem(plain);
}

export const weightOf = (term: string): number => (FILLERS.has(term) ? FILLER_WEIGHT : 1);
