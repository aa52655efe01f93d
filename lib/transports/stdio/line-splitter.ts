const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. It keeps no more of a line than the limit, which `readline` would. */
export class LineSplitter {
  private pieces: Buffer[] = [];
  private length = 0;

  constructor(
    private readonly limit: number,
    private readonly onLine: (line: Buffer) => void,
    private readonly onOverflow: () => void,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.keep(chunk.subarray(start, end));
      this.endLine();
      start = end + 1;
    }
    if (start < chunk.length) this.keep(chunk.subarray(start));
  }

  endLine(): void {
    const { pieces, length } = this;
    this.pieces = [];
    this.length = 0;
    if (length > 0 && length <= this.limit)
      this.onLine(pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces));
  }

  private keep(piece: Buffer): void {
    const wasWithinLimit = this.length <= this.limit;
    this.length += piece.length;
    if (this.length <= this.limit) this.pieces.push(piece);
    else if (wasWithinLimit) this.onOverflow();
  }
}
