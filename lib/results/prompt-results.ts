import type { Revision } from '../protocol/revisions.js';
import type { McpResult } from '../protocol/wire-types.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { binaryContent, isBinary, toBlock } from './blocks.js';
import { Content, fromWireBlock, isContent } from './content.js';
import { NOT_CALLED, type Returned, unwrap } from './envelope.js';

/** One message of a prompt. A bare string or `Content` is a message from the user. */
export interface PromptMessage {
  /** `assistant` is the model. */
  role: 'user' | 'assistant';
  /** Each block of an array becomes a message of its own. */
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

export async function toPromptResult(
  returned: Returned,
  description: string | undefined,
  revision: Revision,
): Promise<McpResult> {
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
  return { description: prompt.description ?? description, messages };
}

async function blockOf(block: unknown, revision: Revision): Promise<JsonObject> {
  if (isBinary(block)) return toBlock(await binaryContent(block), revision);
  return toBlock(fromWireBlock(block), revision);
}
