import { LIMITS } from '../protocol/limits.js';

export type PathKey = string | number;

/** A `type` issue contradicts the schema; the model can correct the others from the message. */
export type IssueCode = 'type' | 'unknown' | 'blank' | 'missing' | 'choice' | 'constraint';

export interface Issue {
  readonly code: IssueCode;
  readonly path: PathKey[];
  message: string;
  /** Resolves to the message if an asynchronous rule fails. */
  readonly verdict?: Promise<string | undefined>;
}

const LONGEST_MESSAGE = 1000;

/** What is wrong with one value. Paths are added on the way out of a failure, so a valid value pays nothing. */
export class ValidationIssues {
  list: Issue[] = [];
  contradictsType = false;
  private readonly counts = { type: 0, unknown: 0, blank: 0, missing: 0, choice: 0, constraint: 0 };
  hasMore = false;

  /** The message is worded only if it will be shown. */
  add(code: IssueCode, word: () => string, ...path: PathKey[]): void {
    if (code === 'type') this.contradictsType = true;
    if (this.counts[code]++ < LIMITS.reportedIssues) this.list.push({ code, path, message: word() });
    else this.hasMore = true;
  }

  addPending(verdict: Promise<string | undefined>, key: PathKey): void {
    // A later rule may throw before `settle` is reached.
    verdict.catch(() => {});
    this.list.push({ code: 'constraint', path: [key], message: '', verdict });
  }

  /** Whether as many issues are known as will be shown. */
  get isFull(): boolean {
    return this.list.length >= LIMITS.reportedIssues;
  }

  /** Moves the issues found since `mark` under a key. */
  nest(mark: number, key: PathKey): void {
    for (let index = mark; index < this.list.length; index++) this.list[index]!.path.unshift(key);
  }

  /** Keeps the issues that another validator will not find again. */
  keepOnly(code?: IssueCode): void {
    this.list = this.list.filter((issue) => issue.code === code);
    this.hasMore &&= this.isFull;
    this.counts.missing = this.counts.choice = this.counts.constraint = 0;
    this.counts.unknown = this.list.length;
  }

  async settle(): Promise<void> {
    for (const issue of this.list) if (issue.verdict) issue.message = (await issue.verdict) ?? '';
    this.list = this.list.filter((issue) => !issue.verdict || issue.message);
  }

  /** One line for each field. */
  describe(rootName: string): string {
    const reported = new Map<string, Set<IssueCode>>();
    const isNew = ({ code, path }: Issue): boolean => {
      const codes = reported.get(pathText(path)) ?? new Set();
      // A value that is absent breaks every rule, and class-validator words again what the schema's `enum` has refused.
      const isImplied =
        (code === 'constraint' || code === 'choice') && (codes.has('missing') || codes.has('blank'));
      const isRepeat = code === 'choice' && codes.has(code);
      reported.set(pathText(path), codes.add(code));
      return !isImplied && !isRepeat;
    };
    const lines = new Set(
      this.list
        .filter(isNew)
        .toSorted((a, b) => Number(b.code === 'type') - Number(a.code === 'type'))
        .map(({ path, message }) => `- ${pathText(path) || rootName}: ${shorten(message, LONGEST_MESSAGE)}`),
    );
    const shown = [...lines].slice(0, LIMITS.reportedIssues);
    if (this.hasMore || lines.size > shown.length) shown.push('- and more');
    return shown.join('\n');
  }
}

function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

function pathText(path: readonly PathKey[]): string {
  return path
    .map((key, index) => {
      if (typeof key === 'number') return `[${key}]`;
      if (!/^[\p{L}\p{N}_$-]{1,80}$/u.test(key)) return `[${JSON.stringify(shorten(key, 80))}]`;
      return index === 0 ? key : `.${key}`;
    })
    .join('');
}
