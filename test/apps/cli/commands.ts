import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Module } from '@nestjs/common';
import {
  Command,
  CommandRunner,
  InquirerService,
  Option,
  Question,
  QuestionSet,
  SubCommand,
} from 'nest-commander';

@SubCommand({
  name: 'migrate',
  arguments: '<target> [files...]',
  argsDescription: { target: 'The version' },
  description: 'Migrate the database',
})
class Migrate extends CommandRunner {
  async run(params, options) {
    process.stdout.write('start ');
    await sleep(Math.random() * 20);
    console.log(JSON.stringify({ params, options, url: this.command.parent.opts().url }));
  }

  @Option({ flags: '-s, --steps <n>', description: 'How many', defaultValue: 1 }) steps(
    text: string,
  ): number {
    return parseInt(text, 10) * 10;
  }
  @Option({ flags: '--ratio <n>' }) ratio(text: string): number {
    return Number(text);
  }
  @Option({ flags: '--mode <mode>', choices: ['up', 'down'], required: true }) mode(text: string): string {
    return text;
  }
  @Option({ flags: '--tag <tags...>', name: 'labels' }) tag(text: string, earlier: string[] = []): string[] {
    return [...earlier, text];
  }
  @Option({ flags: '--dry-run' }) dryRun(): boolean {
    return true;
  }
  @Option({ flags: '--no-backup' }) backup(): boolean {
    return false;
  }
  @Option({ flags: '-m [text]' }) message(text: string): string {
    return text;
  }
}

@SubCommand({ name: 'drop' })
class Drop extends CommandRunner {
  async run() {}
}

@SubCommand({ name: 'wipe', options: { hidden: true } })
class Wipe extends CommandRunner {
  async run() {}
}

@Command({ name: 'db', subCommands: [Migrate, Drop, Wipe] })
class Db extends CommandRunner {
  async run(_params, { to }) {
    console.log(['db', ...to].join(' '));
  }

  @Option({ flags: '--to <names...>', defaultValue: [] }) to(name: string, names: string[]): string[] {
    names.push(name);
    return names;
  }

  @Option({ flags: '--url <url>' }) url(text: string): string {
    return text;
  }
}

@QuestionSet({ name: 'who' })
class Who {
  @Question({ name: 'user', message: 'Who?' }) parse(text) {
    return text;
  }
}

@Command({ name: 'end:with' })
class End extends CommandRunner {
  constructor(private readonly inquirer: InquirerService) {
    super();
  }

  async run([how], options) {
    console.error('warned');
    if (how === 'code') process.exitCode = 3;
    await sleep(5);
    if (how === 'late code') process.exitCode = 4;
    await sleep(20);
    if (how === 'throw') throw new Error('It broke');
    if (how === 'exit') process.exit(5);
    if (how === 'exit 0') process.exit(0);
    if (how === 'timer') await new Promise(() => setTimeout(() => process.exit(6)));
    if (how === 'readline') await createInterface({ input: process.stdin }).question('Sure?');
    if (how === 'inquirer') console.log((await this.inquirer.ask('who', options)).user);
    console.log('\u001b[32mended\u001b[0m');
  }

  @Option({ flags: '--user <name>' }) user(text: string): string {
    return text;
  }
}

@Module({ providers: [Db, Migrate, Drop, Wipe, End, Who] })
export class CommandsModule {}
