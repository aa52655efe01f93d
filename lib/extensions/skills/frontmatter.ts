import { parse } from 'yaml';
import type { JsonObject } from '../../utils/json.js';

const NAME = /^(?=.{1,64}$)[a-z\d]+(-[a-z\d]+)*$/;

const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isText = (value: unknown, longest: number): boolean =>
  typeof value === 'string' && value.trim() !== '' && [...value].length <= longest;

/** Throws whatever breaks the Agent Skills specification. */
export function readFrontmatter(markdown: string, folderName: string): JsonObject {
  const yaml = /^\uFEFF?---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(\r?\n|$)/s.exec(markdown)?.[1];
  const frontmatter: unknown = yaml && parse(yaml.replaceAll('\r\n', '\n'));
  if (!isObject(frontmatter))
    throw new Error('it must begin with a name and a description, between two lines of ---');
  const { name, description, compatibility = 'any', metadata = {} } = frontmatter;
  const problems = [
    (typeof name !== 'string' || !NAME.test(name)) &&
      'name must be 1 to 64 lowercase letters and digits, with single hyphens between',
    name !== folderName && `name must be that of its folder, ${folderName}`,
    !isText(description, 1024) && 'description must be text of 1 to 1,024 characters',
    !isText(compatibility, 500) && 'compatibility must be text of 1 to 500 characters',
    !isObject(metadata) && 'metadata must be a map',
    Object.keys(metadata ?? {}).some((key) => key.startsWith('io.modelcontextprotocol/')) &&
      'metadata keys under io.modelcontextprotocol/ are reserved',
  ].filter(Boolean);
  if (problems.length > 0) throw new Error(problems.join('; '));
  return frontmatter;
}
