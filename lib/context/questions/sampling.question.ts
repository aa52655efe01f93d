import { ToolCallException } from '../../protocol/exceptions.js';
import type { SamplingContent } from '../../protocol/wire-types.js';
import { InputSchema } from '../../schema/input-schema.js';
import type { Call } from '../call.js';
import type { SamplingAnswer, SamplingOptions } from './question-types.js';
import { plainQuestion, type Question } from './question.js';

export function samplingQuestion(
  call: Call,
  { key: _key, prompt, messages = [], tools, includeContext, ...rest }: SamplingOptions,
): Question<SamplingAnswer> {
  const { revision, capabilities } = call.client;
  const turns = [...messages, ...(prompt === undefined ? [] : [{ role: 'user', content: prompt }])].flatMap(
    ({ role, content }) => {
      const blocks = typeof content === 'string' ? { type: 'text', text: content } : content;
      // Several blocks in one message came with tool use.
      return revision.samplingTools
        ? [{ role, content: blocks }]
        : [blocks].flat().map((block) => ({ role, content: block }));
    },
  );
  if (turns.length === 0) throw new TypeError('Sampling needs a prompt or messages');
  const types = turns.flatMap(({ content }) => [content].flat().map((block) => block.type));
  const usesTools = !!(tools ?? rest.toolChoice) || types.some((type) => type.startsWith('tool_'));
  if (types.includes('audio') && !revision.audio)
    throw new ToolCallException(`A ${revision.version} client cannot sample from sound`);
  if (usesTools && revision.samplingTools)
    checkToolResults(turns.map(({ content }) => [content].flat() as SamplingContent[]));
  const params = {
    ...rest,
    messages: turns,
    tools: tools?.map((tool) => ({ ...tool, inputSchema: InputSchema.from(tool.inputSchema).jsonSchema })),
    includeContext: revision.samplingTools && !capabilities.sampling?.context ? undefined : includeContext,
  };
  return plainQuestion(
    call,
    { method: 'sampling/createMessage', params },
    usesTools ? 'sampling.tools' : 'sampling',
    (answer) => {
      const blocks = [answer.content].flat() as SamplingContent[];
      return {
        ...answer,
        text: blocks.map((block) => (block.type === 'text' ? block.text : '')).join(''),
      } as SamplingAnswer;
    },
  );
}

function checkToolResults(turns: SamplingContent[][]): void {
  for (let index = 0; index <= turns.length; index++) {
    const uses = (turns[index - 1] ?? []).flatMap((block) => (block.type === 'tool_use' ? [block.id] : []));
    const results = (turns[index] ?? []).map((block) =>
      block.type === 'tool_result' ? block.toolUseId : undefined,
    );
    if (
      (uses.length > 0 || results.some(Boolean)) &&
      (results.length !== uses.length || !uses.every((id) => results.includes(id)))
    ) {
      throw new TypeError(
        'A message with tool_use blocks must be followed by one that holds a tool_result for each, and nothing else',
      );
    }
  }
}
