import { decodeText, tooLarge } from '../../protocol/messages.js';
import type { McpServer } from '../../server/mcp-server.js';
import { MessageLink } from '../message-link.js';
import { LineSplitter } from './line-splitter.js';
import { reserveStdout } from './stdout-reservation.js';

/** Moves messages between a server and the process's standard streams, one on each line. */
export class StdioTransport {
  private readonly write = reserveStdout();
  private readonly link: MessageLink;
  private unsent = '';

  constructor(private readonly server: McpServer) {
    this.link = new MessageLink(server, (message, isExpendable) => this.enqueue(message, isExpendable));
  }

  /** Resolves when the host has closed stdin and every reply is out, or when it has closed stdout. */
  serve(): Promise<void> {
    const { stdin, stdout } = process;
    const { maxBodyBytes } = this.server.settings;
    const lines = new LineSplitter(
      maxBodyBytes,
      (line) => this.receive(line),
      () => this.link.refuse(tooLarge(maxBodyBytes)),
    );
    return new Promise((resolve) => {
      const finish = (): void => {
        lines.endLine();
        resolve(this.link.end());
      };
      stdin
        .on('data', (chunk: Buffer) => lines.push(chunk))
        .once('end', finish)
        .once('error', finish);
      stdout.on('drain', () => stdin.resume()).on('error', () => resolve());
    });
  }

  /** Resolves once all that was sent has left the process. */
  flush(): Promise<void> {
    return new Promise((resolve) => this.writeUnsent(() => resolve()));
  }

  private receive(line: Buffer): void {
    try {
      const source = decodeText(line);
      if (source.trim()) this.link.receive(source);
    } catch (error) {
      this.link.refuse(error);
    }
  }

  /** The messages of one turn go out in one write. */
  private enqueue(message: string, isExpendable: boolean): void {
    if (
      isExpendable &&
      process.stdout.writableLength + this.unsent.length > this.server.settings.maxBufferedBytes
    )
      return;
    if (this.unsent === '') process.nextTick(() => this.writeUnsent());
    this.unsent += `${message}\n`;
  }

  private writeUnsent(done?: () => void): void {
    const text = this.unsent;
    this.unsent = '';
    // A host that does not read is sent no more work's results until it does.
    if (!this.write(text, done)) process.stdin.pause();
  }
}
