/** A mistake in a definition. The message says what to change. */
export class DefinitionError extends Error {
  override readonly name: string = 'DefinitionError';
  readonly problems: readonly string[];

  constructor(...problems: string[]) {
    super(problems.join('\n'));
    this.problems = problems;
  }
}

/** Gathers the mistakes of many steps, so that the boot reports them all at once. */
export class ProblemList {
  private readonly problems: string[] = [];

  add(problem: string): void {
    this.problems.push(problem);
  }

  attempt<T>(place: string, step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      this.absorb(place, error);
      return undefined;
    }
  }

  absorb(place: string, error: unknown): void {
    if (!(error instanceof DefinitionError)) throw error;
    for (const problem of error.problems) this.add(place ? `${place}: ${problem}` : problem);
  }

  throwIfAny(): void {
    if (this.problems.length > 0) throw new DefinitionError(...this.problems);
  }

  /** Throws the report that a developer reads. */
  report(heading: string): void {
    if (this.problems.length > 0) throw new Error([`${heading}:`, ...new Set(this.problems)].join('\n  - '));
  }
}

/** Builds that check no types would otherwise ignore an option such as `guards` without a word. */
export function checkOptionNames(options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).filter((name) => !known.includes(name));
  if (unknown.length > 0)
    throw new DefinitionError(`${unknown.join(', ')}: is not an option; the options are ${known.join(', ')}`);
}
