import { appendFileSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Type } from 'class-transformer';
import { IsInt, IsNotEmpty, IsString, Min, ValidateNested } from 'class-validator';
import {
  Cancellation,
  Elicitation,
  McpInteractions,
  McpNotifier,
  Progress,
  ResourceArg,
  ResourceTemplate,
  Tool,
  ToolArg,
  ToolArgs,
  ToolCallException,
} from 'nest-mcp-server';

class LineDto {
  @IsString() @IsNotEmpty() sku: string;
  @IsInt() @Min(1) quantity: number;
}

class OrderDto {
  @ValidateNested({ each: true }) @Type(() => LineDto) lines: LineDto[];
}

const LINE = {
  type: 'object',
  properties: { sku: { type: 'string', minLength: 1 }, quantity: { type: 'integer', minimum: 1 } },
  required: ['sku', 'quantity'],
};
const WORD = { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] };

/** What the limit tests, the soak and the cluster run call. Each reply repeats its input, so a crossed one shows. */
@Injectable()
export class WorkloadTools {
  private floodsEnded = 0;

  constructor(private readonly notifier: McpNotifier) {}

  @Tool() echo(@ToolArg('text') text: string) {
    return text;
  }

  @Tool() free(@ToolArg('data', { type: Object }) _data) {
    return 'taken';
  }

  @Tool() order(@ToolArgs() { lines }: OrderDto) {
    return lines.length;
  }

  @Tool({ inputSchema: { type: 'object', properties: { lines: { type: 'array', items: LINE } } } })
  handWritten() {}

  @Tool() fail(@ToolArg('text') text: string) {
    throw new ToolCallException(text);
  }

  @Tool() async slow(@ToolArg('text') text: string, progress: Progress) {
    progress.report(1);
    await sleep(5);
    progress.report(2);
    return text;
  }

  @Tool({ mrtrMode: 'replay' }) @Tool({ name: 'askSuspended' }) async ask(
    @ToolArg('text') text: string,
    elicitation: Elicitation,
  ) {
    const words: unknown[] = [];
    for (const key of ['first', 'second'])
      words.push((await elicitation.form({ key, message: `${key} ${text}`, schema: WORD })).content?.word);
    return `${text}: ${words.join(', ')}`;
  }

  @Tool({ mrtrMode: 'replay' }) @Tool({ name: 'lateSuspended' }) async late(elicitation: Elicitation) {
    const answer = (async () =>
      (await elicitation.form({ key: 'first', message: 'First?', schema: WORD })).content?.word)();
    await sleep(100);
    return answer;
  }

  @Tool({ mrtrMode: 'replay' }) async nag(elicitation: Elicitation) {
    for (;;) await elicitation.form({ message: 'Again?' });
  }

  @Tool({ timeout: 20_000 }) async flood(progress: Progress, cancellation: Cancellation) {
    for (let step = 0; !cancellation.isRequested(); step++) {
      progress.report(step, undefined, 'x'.repeat(100_000));
      await nextTurn();
    }
    this.floodsEnded++;
  }

  @Tool() large(
    @ToolArg('length') length: number,
    @ToolArg('ballast', { required: false }) _ballast?: string,
  ) {
    return 'x'.repeat(length);
  }

  /** Leaves a mark for each run, before its question and after it. */
  @Tool({ name: 'pay' })
  @Tool({ name: 'payReplayed', mrtrMode: 'replay' })
  async pay(@ToolArg('text') text: string, elicitation: Elicitation, interactions: McpInteractions) {
    const mark = (step: string) =>
      process.env.LEDGER && appendFileSync(process.env.LEDGER, `${text} ${step}\n`);
    await interactions.once('hold', () => mark('hold'));
    await elicitation.form({ key: 'go', message: text, schema: WORD });
    mark('charge');
    return text;
  }

  @Tool() touch(@ToolArg('uri') uri: string) {
    return this.notifier.resourceUpdated(uri);
  }

  @Tool() stats() {
    globalThis.gc?.();
    const { user, system } = process.cpuUsage();
    return { heap: process.memoryUsage().heapUsed, cpu: user + system, floodsEnded: this.floodsEnded };
  }

  @ResourceTemplate({ uriTemplate: 'item://{id}' }) item(@ResourceArg('id') id: string) {
    return id;
  }
}
