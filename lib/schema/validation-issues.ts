import { LIMITS } from '../protocol/limits.js';

export type PathKey = string | number;

/** A `type` issue contradicts the schema; the model can correct the others from the message. */
export type IssueKind = 'type' | 'unknown' | 'blank' | 'missing' | 'constraint';

export interface Issue {
  readonly kind: IssueKind;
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
  private readonly counts = { type: 0, unknown: 0, blank: 0, missing: 0, constraint: 0 };
  hasMore = false;

  /** The message is worded only if it will be shown. */
  add(kind: IssueKind, word: () => string, ...path: PathKey[]): void {
    if (kind === 'type') this.contradictsType = true;
    if (this.counts[kind]++ < LIMITS.reportedIssues) this.list.push({ kind, path, message: word() });
    else this.hasMore = true;
  }

  addPending(verdict: Promise<string | undefined>, key: PathKey): void {
    // A later rule may throw before `settle` is reached.
    verdict.catch(() => {});
    this.list.push({ kind: 'constraint', path: [key], message: '', verdict });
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
  keepOnly(kind?: IssueKind): void {
    this.list = this.list.filter((issue) => issue.kind === kind);
    this.hasMore &&= this.isFull;
    this.counts.missing = this.counts.constraint = 0;
    this.counts.unknown = this.list.length;
  }

  async settle(): Promise<void> {
    for (const issue of this.list) if (issue.verdict) issue.message = (await issue.verdict) ?? '';
    this.list = this.list.filter((issue) => !issue.verdict || issue.message);
  }

  /** One line for each field. */
  describe(rootName: string): string {
    const missing = new Set(
      this.list
        .filter(({ kind }) => kind === 'missing' || kind === 'blank')
        .map(({ path }) => pathText(path)),
    );
    // class-validator words again what the schema's `enum` has refused.
    const refused = new Set(
      this.list
        .filter(({ message }) => message.startsWith('must be one of '))
        .map(({ path }) => pathText(path)),
    );
    const lines = new Set(
      this.list
        .filter(
          ({ message, path }) =>
            !message.includes(' must be one of the following') || !refused.has(pathText(path)),
        )
        .filter(({ kind, path }) => kind !== 'constraint' || !missing.has(pathText(path)))
        .toSorted((a, b) => Number(b.kind === 'type') - Number(a.kind === 'type'))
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
