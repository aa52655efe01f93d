import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { UseGuards } from '@nestjs/common';
import { McpSkillsModule } from 'nest-mcp-server/skills';
import { afterThisTest, bootError, startApp } from './support/app.js';
import { connect, ERAS } from './support/clients.js';
import { onWire } from './support/wire.js';

const manifest = (name, more = '') => `---\nname: ${name}\ndescription: About ${name}\n${more}---\n# Go\n`;
const BYTES = Buffer.from([0x89, 0x50, 0, 0xff]);
const FILES = {
  'trips/SKILL.md': `\uFEFF${manifest('trips', 'metadata:\n  version: "1"\n').replaceAll('\n', '\r\n')}`,
  'trips/maps/São Paulo #1.png': BYTES,
  'trips/empty.txt': '',
  'trips/.env': 'SECRET=1',
  'team/refunds/SKILL.md': manifest('refunds'),
  'team/refunds/limits.md': 'Up to 50',
};

function folderOf(files) {
  const root = mkdtempSync(join(tmpdir(), 'skills-'));
  afterThisTest(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries<any>(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

const appOf = (options = {}, mcp = {}) => ({
  mcp,
  imports: [McpSkillsModule.forRoot({ directory: folderOf(FILES), ...options })],
});

describe.each(ERAS)('for a %s client', (era) => {
  it('the official client lists, browses and verifies each file, also after one has changed', async () => {
    const directory = folderOf(FILES);
    const client = new SkillsClient(await connect(era, (await startApp(appOf({ directory }))).url));
    writeFileSync(join(directory, 'trips/empty.txt'), 'changed');
    const [refunds, trips]: any = (await client.list()).skills;
    expect([refunds.uri, trips.frontmatter.metadata, trips.resources.length]).toEqual([
      'skill://team/refunds/SKILL.md',
      { version: '1' },
      3,
    ]);
    expect((await client.get(trips.uri)).skill).toEqual(trips);
    const files = await Promise.all(trips.resources.map(({ uri }) => client.read(trips, uri)));
    expect(files.map(({ verified, mimeType }) => verified && mimeType)).toEqual([
      'text/markdown',
      'text/plain',
      'image/png',
    ]);
    expect([...files[2].bytes]).toEqual([...BYTES]);
    const namesIn = async (uri) =>
      (await client.readDirectory(uri)).resources.map(({ name, mimeType }) => `${name} ${mimeType}`);
    expect(await namesIn('skill://trips')).toEqual([
      'trips text/markdown',
      'trips/empty.txt text/plain',
      'maps inode/directory',
    ]);
    expect(await namesIn('skill://team')).toEqual(['refunds inode/directory']);
  });

  it('a hidden skill is like a missing one, in every method', async () => {
    const client = await onWire(
      era,
      (await startApp(appOf({}, { filter: ({ name }) => name !== 'refunds' }))).url,
    );
    expect((await client.request('skills/list')).raw).not.toContain('refunds');
    expect((await client.request('resources/list')).raw).not.toContain('refunds');
    for (const [method, path] of [
      ['skills/get', '/SKILL.md'],
      ['resources/read', '/limits.md'],
      ['resources/directory/read', ''],
    ]) {
      const errorOf = async (name) =>
        JSON.stringify((await client.request(method, { uri: `skill://team/${name}${path}` })).error);
      expect(await errorOf('refunds')).toBe((await errorOf('absent')).replaceAll('absent', 'refunds'));
    }
  });

  it("each file has its skill's guards and scopes", async () => {
    const skills = {
      'team/refunds': { decorators: [UseGuards({ canActivate: () => false })] },
      trips: { scopes: ['trips'] },
    };
    const client = await onWire(era, (await startApp(appOf({ skills }, { scopesOf: () => [] }))).url);
    const read = (path) => client.request('resources/read', { uri: `skill://${path}` });
    for (const file of ['SKILL.md', 'limits.md'])
      expect((await read(`team/refunds/${file}`)).error.message).toContain('Forbidden');
    expect((await read('trips/empty.txt')).status).toBe(403);
  });
});

it('is ordinary resources to an older client, without what a link leads out to', async () => {
  const [directory, outside] = [
    folderOf(FILES),
    folderOf({ 'key.txt': 'secret', 'other/SKILL.md': manifest('other') }),
  ];
  const links = {
    'trips/key.txt': `${outside}/key.txt`,
    'trips/all': outside,
    other: `${outside}/other`,
    'trips/limits.md': '../team/refunds/limits.md',
    'trips/maps/up': '..',
    'trips/gone': 'gone',
    'trips/same.txt': 'empty.txt',
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(directory, path));
  const { url, logged } = await startApp(appOf({ directory }));
  const client = await connect('sdk 1.x', url);
  expect((await client.listResources()).resources.map(({ name }) => name)).toEqual([
    'refunds',
    'team/refunds/limits.md',
    'trips',
    'trips/empty.txt',
    'trips/maps/São Paulo #1.png',
    'trips/same.txt',
  ]);
  await expect(client.readResource({ uri: 'skill://trips/../../key.txt' })).rejects.toThrow(/not found/i);
  expect(logged('warn').match(/is not served/g)).toHaveLength(6);
});

it.each([
  [{ 'a/SKILL.md': '# No frontmatter' }, 'between two lines'],
  [{ 'a/SKILL.md': manifest('b') }, 'that of its folder'],
  [{ 'A--b/SKILL.md': manifest('A--b') }, 'lowercase'],
  [{ 'a/SKILL.md': '---\nname: a\n---\n' }, 'description must'],
  [{ 'a/SKILL.md': manifest('a', 'name: a\n') }, 'a/SKILL.md: Map keys must be unique'],
  [{ 'a/SKILL.md': manifest('a', 'metadata: { io.modelcontextprotocol/a: b }\n') }, 'reserved'],
  [{ 'a/SKILL.md': manifest('a'), 'a/large': 'x'.repeat(2 ** 24) }, '16 MiB'],
  [{ 'SKILL.md': manifest('a') }, 'no folder inside'],
])('stops the boot for skill %#', async (files, reason) => {
  expect(await bootError(appOf({ directory: folderOf(files) }))).toContain(reason);
});

it('stops the boot for a guard that would guard nothing', async () => {
  expect(await bootError(appOf({ skills: { refunds: {} } }))).toContain("no skill's folder");
  expect(await bootError(appOf({ guards: [] }))).toContain('guards is not an option');
});
