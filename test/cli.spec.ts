import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { afterThisTest } from './support/app.js';
import { connect, ERAS } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { launch } from './support/stdio.js';

const CLI = '.build/test/apps/cli/main.js';
const run = async (...args) => (await promisify(execFile)(process.execPath, args)).stdout;
const printedBy = async (client, args) =>
  JSON.parse((await client.text('db_migrate', args)).replace('start ', ''));

describe.each(ERAS)('a CLI started with --mcp, through the official %s client', (era) => {
  it('has a typed tool for each command', async () => {
    const { tools } = await (await launch(era, [CLI, '--mcp'])).listTools();
    expect(tools.map(({ name }) => name)).toEqual(['db', 'db_migrate', 'end_with']);
    const strings = { type: 'array', items: { type: 'string' } };
    expect(tools[1]).toEqual({
      name: 'db_migrate',
      description: 'Migrate the database',
      inputSchema: {
        type: 'object',
        properties: {
          target: { type: 'string', description: 'The version' },
          files: strings,
          url: { type: 'string' },
          to: { ...strings, default: [] },
          steps: { type: 'integer', description: 'How many', default: 1 },
          ratio: { type: 'number' },
          mode: { type: 'string', enum: ['up', 'down'] },
          tag: strings,
          dryRun: { type: 'boolean' },
          backup: { type: 'boolean', default: true },
          m: { type: 'string' },
        },
        required: ['target', 'mode'],
        additionalProperties: false,
      },
    });
  });

  it('gives each call its own copy of a default', async () => {
    const client = await launch(era, [CLI, '--mcp']);
    expect([await client.text('db', { to: ['ann'] }), await client.text('db')]).toEqual(['db ann', 'db']);
  });

  it('gives a command what its command line would, and values stay values', async () => {
    const client = await launch(era, [CLI, '--mcp']);
    const typed = await run(
      CLI,
      'db',
      '--url',
      'u',
      'migrate',
      'v2',
      'a',
      '--steps',
      '2',
      '--mode',
      'up',
      '--no-backup',
      '--tag',
      'x',
      'y',
      '--dry-run',
    );
    const args = {
      url: 'u',
      target: 'v2',
      files: ['a'],
      steps: 2,
      mode: 'up',
      dryRun: true,
      backup: false,
      tag: ['x', 'y'],
    };
    expect(`${await client.text('db_migrate', args)}\n`).toBe(typed);
    expect(
      await printedBy(client, {
        target: '--help',
        files: ['--', '-s', '$(id)'],
        mode: 'up',
        ratio: -1.5,
        tag: ['--dry-run', ''],
        m: '-s',
        dryRun: false,
      }),
    ).toEqual({
      params: ['--help', '--', '-s', '$(id)'],
      options: { steps: 1, backup: true, mode: 'up', ratio: -1.5, labels: ['--dry-run', ''], m: '-s' },
    });
    expect(await client.text('db_migrate', { target: 'a', mode: 'sideways' })).toContain(
      'mode: must be one of',
    );
  });

  it('never mixes the output, options or exit codes of calls, and lives on', async () => {
    const client = await launch(era, [CLI, '--mcp']);
    const targets = Array.from({ length: 20 }, (_, index) => `v${index}`);
    const migrations = Promise.all(
      targets.map((target) => printedBy(client, { target, url: target, m: target, mode: 'up' })),
    );
    const failure = (code, more = '') => [true, `The command exited with code ${code}.\nwarned${more}`];
    const noTerminal = [true, expect.stringContaining('asks for input on the terminal')];
    const endings = {
      fine: [undefined, 'ended'],
      code: failure(3, '\nstdout:\nended'),
      'late code': failure(4, '\nstdout:\nended'),
      throw: failure(1, '\nIt broke'),
      exit: failure(5),
      'exit 0': [undefined, 'stderr:\nwarned'],
      timer: failure(6),
      readline: noTerminal,
      inquirer: noTerminal,
    };
    const results = await Promise.all(
      Object.keys(endings).map((how) => client.call('end_with', { args: [how] })),
    );
    expect(results.map(({ isError, content }) => [isError, content[0].text])).toEqual(Object.values(endings));
    expect((await migrations).map(({ params, options, url }) => [params[0], options.m, url])).toEqual(
      targets.map((target) => [target, target, target]),
    );
    expect(await client.text('end_with', { args: ['inquirer'], user: 'ann' })).toContain('ann\nended');
  });

  it('serves the sample', async () => {
    expect(
      await (
        await launch(era, ['dist/sample/cli/main.js', '--mcp'])
      ).text('fleet_quote', { carId: 'lis-1', days: 3 }),
    ).toBe('96 EUR');
  });
});

it('is the same CLI without --mcp', async () => {
  expect(await run('dist/sample/cli/main.js', 'fleet', 'quote', 'lis-1', '-d', '3')).toBe('96 EUR\n');
  expect(await run('dist/sample/cli/main.js', '--help')).toMatch(/List the cars[^]*--mcp/);
});

describe('McpCliModule', () => {
  const start = async (choice) => {
    const server = await startProcess(CLI, { CHOICE: JSON.stringify(choice) });
    afterThisTest(server.stop);
    return connect('stateless', server.url);
  };

  it.each([
    [{ include: ['db', 'db_wipe'] }, ['db', 'db_drop', 'db_migrate', 'db_wipe']],
    [{ include: ['db'], exclude: ['db_drop'] }, ['db', 'db_migrate']],
    [{ include: ['db'], types: { 'db_migrate.target': 'integer' } }, ['db', 'db_drop', 'db_migrate']],
  ])('exposes the commands on an ordinary server: %j', async (choice, names) => {
    const client = await start(choice);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(names);
    expect(tools.find(({ name }) => name === 'db_migrate').inputSchema.properties.target.type).toBe(
      choice?.types ? 'integer' : 'string',
    );
    expect(await client.text('db')).toBe('db');
  });

  it('refuses to start without include, or with a misspelt exclusion', async () => {
    await expect(start(null)).rejects.toThrow('name the commands to expose');
    await expect(start({ exclude: ['db_dorp'] })).rejects.toThrow('No command is named db_dorp');
  });
});
