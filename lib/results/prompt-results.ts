import { isJsonObject, type JsonObject, membersOf } from '../protocol/json.js';
import type { Revision } from '../protocol/revisions.js';
import type { MethodResult } from '../protocol/wire-types.js';
import { binaryContent, isBinary, toBlock } from './blocks.js';
import { type Content, isContent } from './content.js';
import { NOT_CALLED, type Returned, unwrap } from './envelope.js';

/** One message of a prompt. A bare string or `Content` is a message from the user. */
export interface PromptMessage {
  role: 'user' | 'assistant';
  content: string | Content | readonly (string | Content)[];
}

function isMessage(value: unknown): value is PromptMessage {
  return (
    isJsonObject(value) && (value.role === 'user' || value.role === 'assistant') && value.content != null
  );
}

function isConversation(value: unknown): value is { description?: string; messages: unknown[] } {
  return isJsonObject(value) && Array.isArray(value.messages) && value.messages.every(isPart);
}

function isPart(value: unknown): boolean {
  return typeof value === 'string' || isContent(value) || isMessage(value) || isBinary(value);
}

function isPrompt(value: unknown): boolean {
  return Array.isArray(value) ? value.every(isPart) : isPart(value) || isConversation(value);
}

export async function encodePromptResult(
  returned: Returned,
  description: string | undefined,
  revision: Revision,
): Promise<MethodResult> {
  const value =
    returned.original === NOT_CALLED || isPrompt(returned.original)
      ? unwrap(returned, isPrompt)
      : returned.value;
  if (value == null) throw new Error('A prompt must return text, content or messages');
  const prompt = isConversation(value)
    ? value
    : { messages: isPrompt(value) ? [value].flat() : [value], description };
  const messages: JsonObject[] = [];
  for (const part of prompt.messages) {
    const { role, content } = isMessage(part) ? part : { role: 'user', content: [part] };
    for (const block of [content].flat()) messages.push({ role, content: await blockOf(block, revision) });
  }
  return { members: membersOf({ description: prompt.description ?? description, messages }) };
}

async function blockOf(block: unknown, revision: Revision): Promise<JsonObject> {
  if (isBinary(block)) return toBlock(await binaryContent(block), revision);
  return !isContent(block) && isWireBlock(block) ? block : toBlock(block, revision);
}

/** People who know the protocol write its blocks by hand. */
function isWireBlock(block: unknown): block is JsonObject {
  if (!isJsonObject(block)) return false;
  if (block.type === 'resource') return isJsonObject(block.resource);
  return block.type === 'text'
    ? typeof block.text === 'string'
    : block.type === 'image' && typeof block.data === 'string';
}
