import { Injectable } from '@nestjs/common';
import { IsBoolean, IsIn, IsInt, IsNumber, IsString } from 'class-validator';
import {
  Elicitation,
  McpInteractions,
  McpProperty,
  Prompt,
  Roots,
  Sampling,
  Tool,
  ToolArg,
} from 'nest-mcp-server';

export const oneField = (name, type = 'string') => ({
  type: 'object',
  properties: { [name]: { type } },
  required: [name],
});
export const NAME = { key: 'user_name', message: 'What is your name?', schema: oneField('name') };

class AccountDto {
  @McpProperty({ description: "User's response" }) username: string;
  @McpProperty({ description: "User's email address" }) email: string;
}

class DefaultsDto {
  @IsString() name: string = 'John Doe';
  @IsInt() age: number = 30;
  @IsNumber() score: number = 95.5;
  @IsIn(['active', 'inactive', 'pending']) status: string = 'active';
  @IsBoolean() verified: boolean = true;
}

const OPTIONS = ['option1', 'option2', 'option3'];
const titled = (noun) =>
  ['First', 'Second', 'Third'].map((rank, index) => ({
    const: `value${index + 1}`,
    title: `${rank} ${noun}`,
  }));
const CHOICES = {
  type: 'object',
  properties: {
    untitledSingle: { type: 'string', enum: OPTIONS },
    titledSingle: { type: 'string', oneOf: titled('Option') },
    legacyEnum: {
      type: 'string',
      enum: ['opt1', 'opt2', 'opt3'],
      enumNames: ['Option One', 'Option Two', 'Option Three'],
    },
    untitledMulti: { type: 'array', items: { type: 'string', enum: OPTIONS } },
    titledMulti: { type: 'array', items: { anyOf: titled('Choice') } },
  },
};

const report = ({ action, content }) =>
  `Elicitation completed: action=${action}, content=${JSON.stringify(content ?? {})}`;

@Injectable()
export class Asking {
  @Tool({ description: 'Samples' })
  async test_sampling(@ToolArg('prompt') prompt: string, sampling: Sampling) {
    return `LLM response: ${(await sampling.createMessage({ prompt, maxTokens: 100 })).text}`;
  }

  @Tool({ description: 'Asks' })
  async test_elicitation(@ToolArg('message') message: string, elicitation: Elicitation) {
    return `User response: ${JSON.stringify(await elicitation.form({ message, schema: AccountDto }))}`;
  }

  @Tool({ description: 'Asks with defaults' })
  async test_elicitation_sep1034_defaults(elicitation: Elicitation) {
    return report(await elicitation.form({ message: 'Check these', schema: DefaultsDto }));
  }

  @Tool({ description: 'Asks with choices' })
  async test_elicitation_sep1330_enums(elicitation: Elicitation) {
    return report(await elicitation.form({ message: 'Choose', schema: CHOICES }));
  }

  @Tool({ description: 'Asks for a name' })
  @Tool({ description: 'Asks for a name', name: 'test_streaming_elicitation' })
  @Tool({ description: 'Asks for a name', name: 'test_input_required_result_tampered_state' })
  async test_input_required_result_elicitation(elicitation: Elicitation) {
    return `Hello, ${(await elicitation.form(NAME)).content?.name}!`;
  }

  @Tool({ description: 'Samples' })
  @Tool({ description: 'Needs sampling', name: 'test_missing_capability' })
  async test_input_required_result_sampling(sampling: Sampling) {
    return (
      await sampling.createMessage({
        key: 'capital_question',
        prompt: 'What is the capital of France?',
        maxTokens: 100,
      })
    ).text;
  }

  @Tool({ description: 'Lists roots' })
  test_input_required_result_list_roots(roots: Roots) {
    return roots.list({ key: 'client_roots' });
  }

  @Tool({ description: 'Confirms' })
  async test_input_required_result_request_state(elicitation: Elicitation) {
    await elicitation.form({ key: 'confirm', message: 'Please confirm', schema: oneField('ok', 'boolean') });
    return 'state-ok';
  }

  @Tool({ description: 'Asks three things at once' })
  test_input_required_result_multiple_inputs(interactions: McpInteractions) {
    return interactions.all({
      user_name: { elicitation: NAME },
      greeting: { sampling: { prompt: 'Generate a greeting', maxTokens: 50 } },
      client_roots: { roots: {} },
    });
  }

  @Tool({ description: 'Asks twice' })
  async test_input_required_result_multi_round(elicitation: Elicitation) {
    const first = await elicitation.form({
      key: 'step1',
      message: 'Step 1: What is your name?',
      schema: oneField('name'),
    });
    const second = await elicitation.form({
      key: 'step2',
      message: 'Step 2: What is your favorite color?',
      schema: oneField('color'),
    });
    return `${first.content?.name} likes ${second.content?.color}`;
  }

  @Tool({ description: 'Asks what the client can answer' })
  test_input_required_result_capabilities(elicitation: Elicitation, sampling: Sampling) {
    return Promise.all([
      elicitation.isFormModeSupported() && elicitation.form(NAME),
      sampling.isSupported() && sampling.createMessage({ prompt: 'Hello', maxTokens: 50 }),
    ]);
  }

  @Prompt({ description: 'Asks for context' })
  async test_input_required_result_prompt(elicitation: Elicitation) {
    const answer = await elicitation.form({
      key: 'user_context',
      message: 'What context should the prompt use?',
      schema: oneField('context'),
    });
    return `Context: ${answer.content?.context}`;
  }
}
