import { stripVTControlCharacters } from 'node:util';
import type { CommandRunner } from 'nest-commander';
import { ToolResult } from '../results/content.js';
import { messageOf } from '../utils/logging.js';
import type { Command } from './command-model.js';

const KEPT_OUTPUT_BYTES = 4 * 1024 * 1024;

/** What one call of a command has printed, and how it ended. */
export class CommandRun {
  readonly commands: Map<CommandRunner, Command> = new Map();
  readonly result: Promise<ToolResult>;
  exitCode = 0;
  isOver = false;
  private readonly printed = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  private readonly sizes = { stdout: 0, stderr: 0 };
  private resolve!: (result: ToolResult) => void;

  constructor() {
    this.result = new Promise((resolve) => (this.resolve = resolve));
  }

  print(stream: 'stdout' | 'stderr', bytes: Buffer): void {
    const room = KEPT_OUTPUT_BYTES - this.sizes[stream];
    this.sizes[stream] += bytes.length;
    if (room > 0) this.printed[stream].push(bytes.subarray(0, room));
  }

  fail(error: unknown): void {
    this.end(this.exitCode || 1, messageOf(error));
  }

  end(code: number = this.exitCode, problem = ''): void {
    if (this.isOver) return;
    this.isOver = true;
    const [stdout, stderr] = [this.textOf('stdout'), this.textOf('stderr')];
    if (code === 0)
      return this.resolve(
        new ToolResult({ content: [stdout, stderr && `stderr:\n${stderr}`].filter(Boolean) }),
      );
    const report = [`The command exited with code ${code}.`, stderr, problem, stdout && `stdout:\n${stdout}`];
    this.resolve(new ToolResult({ content: report.filter(Boolean).join('\n'), isError: true }));
  }

  private textOf(stream: 'stdout' | 'stderr'): string {
    const text = stripVTControlCharacters(Buffer.concat(this.printed[stream]).toString()).replace(
      /\r?\n$/,
      '',
    );
    const lost = this.sizes[stream] - KEPT_OUTPUT_BYTES;
    return lost > 0 ? `${text}\n[${lost} more bytes are past the limit of ${KEPT_OUTPUT_BYTES}]` : text;
  }
}
