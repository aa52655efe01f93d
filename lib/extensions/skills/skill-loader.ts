import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { Logger } from '@nestjs/common';
import { lookup } from 'mime-types';
import type { JsonObject } from '../../utils/json.js';
import { readFrontmatter } from './frontmatter.js';

export const MANIFEST = 'SKILL.md';
const MOST_FILES = 512;
const MOST_BYTES = 16 * 1024 * 1024;

/** Kept whole, so that what is served is always what the digest was made of. */
export interface SkillFile {
  readonly uri: string;
  /** From the skills' directory. */
  readonly path: readonly string[];
  readonly digest: string;
  readonly size: number;
  readonly contents: { mimeType: string } & ({ text: string } | { blob: Buffer });
}

export interface Skill {
  readonly path: readonly string[];
  readonly frontmatter: JsonObject;
  /** The first is its `SKILL.md`. */
  readonly files: readonly SkillFile[];
}

interface Entry {
  readonly path: string[];
  readonly real: string;
  readonly stats: Stats;
}

export const uriOf = (path: readonly string[]): string => `skill://${path.map(encodeURIComponent).join('/')}`;

/** Leaves out hidden files, such as `.env`, and any link that leaves `boundary` or goes in a circle. */
function childrenOf(
  folder: Pick<Entry, 'path' | 'real'>,
  boundary: string,
  trail: readonly string[],
): Entry[] {
  const names = readdirSync(folder.real).filter((name) => !name.startsWith('.') && name !== 'node_modules');
  return names.toSorted().flatMap((name) => {
    const path = [...folder.path, name];
    const own = join(folder.real, name);
    const real = existsSync(own) ? realpathSync(own) : '';
    if (real.startsWith(boundary + sep) && !trail.includes(real))
      return { path, real, stats: statSync(real) };
    new Logger('McpSkills').warn(
      `${path.join('/')} is not served: it is a link that leads to nothing else inside ${boundary}`,
    );
    return [];
  });
}

function filesBelow(folder: Entry, boundary: string, trail: readonly string[] = [folder.real]): Entry[] {
  return childrenOf(folder, boundary, trail).flatMap((entry) =>
    entry.stats.isDirectory()
      ? filesBelow(entry, boundary, [...trail, entry.real])
      : entry.stats.isFile()
        ? entry
        : [],
  );
}

function readFile({ path, real }: Entry): SkillFile {
  const bytes = readFileSync(real);
  const type = lookup(path.at(-1)!);
  const contents =
    isUtf8(bytes) && !bytes.includes(0)
      ? { mimeType: type && /^text\/|json|xml|yaml/.test(type) ? type : 'text/plain', text: bytes.toString() }
      : { mimeType: type || 'application/octet-stream', blob: bytes };
  return {
    uri: uriOf(path),
    path,
    digest: `sha256:${createHash('sha256').update(bytes).digest('hex')}`,
    size: bytes.length,
    contents,
  };
}

function readSkill(folder: Entry): Skill {
  const entries = filesBelow(folder, folder.real);
  if (entries.length > MOST_FILES || entries.reduce((sum, { stats }) => sum + stats.size, 0) > MOST_BYTES)
    throw new Error(`hosts take a skill of at most ${MOST_FILES} files and 16 MiB`);
  const files = entries.map(readFile);
  const manifest = files.find(({ uri }) => uri === uriOf([...folder.path, MANIFEST]));
  if (!manifest || !('text' in manifest.contents))
    throw new Error('it must be a file of that folder, in UTF-8');
  for (const { path } of files.filter((file) => file !== manifest && file.path.at(-1) === MANIFEST))
    new Logger('McpSkills').warn(
      `${path.join('/')} is served as a file of the skill around it; move its folder out to make it a skill`,
    );
  const frontmatter = readFrontmatter(manifest.contents.text, basename(folder.path.join(sep)));
  return { path: folder.path, frontmatter, files: [manifest, ...files.filter((file) => file !== manifest)] };
}

/** Each folder below `directory` that has a `SKILL.md`. What is wrong goes into `problems`. */
export function loadSkills(directory: string | URL, problems: string[]): Skill[] {
  if (!existsSync(directory))
    return (problems.push(`there is no directory ${directory}, seen from ${process.cwd()}`), []);
  const root = realpathSync(directory);
  function search(folder: Pick<Entry, 'path' | 'real'>, trail: readonly string[]): Skill[] {
    const folders = childrenOf(folder, root, trail).filter(({ stats }) => stats.isDirectory());
    return folders.flatMap((entry) => {
      if (!existsSync(join(entry.real, MANIFEST))) return search(entry, [...trail, entry.real]);
      try {
        return readSkill(entry);
      } catch (error) {
        return (problems.push(`${[...entry.path, MANIFEST].join('/')}: ${(error as Error).message}`), []);
      }
    });
  }
  const skills = search({ path: [], real: root }, []);
  if (skills.length + problems.length === 0) problems.push(`no folder inside ${root} has a ${MANIFEST}`);
  return skills;
}
