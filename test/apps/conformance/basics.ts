import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import {
  Complete,
  Content,
  McpInputSchema,
  McpLog,
  McpRegistry,
  Progress,
  Prompt,
  PromptArg,
  Resource,
  ResourceArg,
  ResourceTemplate,
  Tool,
  ToolArg,
  ToolArgs,
  ToolCallException,
} from 'nest-mcp-server';
import { onEveryInstance } from '../shared-state.js';

const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==',
  'base64',
);
const WAV = Buffer.from('UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=', 'base64');

@Injectable()
export class Basics {
  constructor(private readonly registry: McpRegistry) {}

  @Tool({ description: 'Text' })
  test_simple_text() {
    return 'This is a simple text response for testing.';
  }

  @Tool({ description: 'An image' })
  test_image_content() {
    return Content.image(PNG, 'image/png');
  }

  @Tool({ description: 'Sound' })
  test_audio_content() {
    return Content.audio(WAV, 'audio/wav');
  }

  @Tool({ description: 'A resource' })
  test_embedded_resource() {
    return Content.resource({
      uri: 'test://embedded-resource',
      mimeType: 'text/plain',
      text: 'This is an embedded resource content.',
    });
  }

  @Tool({ description: 'Several blocks' })
  test_multiple_content_types() {
    const resource = {
      uri: 'test://mixed-content-resource',
      mimeType: 'application/json',
      text: JSON.stringify({ test: 'data', value: 123 }),
    };
    return [
      Content.text('Multiple content types test:'),
      Content.image(PNG, 'image/png'),
      Content.resource(resource),
    ];
  }

  @Tool({ description: 'Logs' })
  @Tool({ description: 'Logs', name: 'test_logging_tool' })
  async test_tool_with_logging(log: McpLog) {
    for (const message of ['Tool execution started', 'Tool processing data', 'Tool execution completed']) {
      log.info(message);
      await sleep(50);
    }
    return 'Logged';
  }

  @Tool({ description: 'Fails' })
  test_error_handling() {
    throw new ToolCallException('This tool intentionally returns an error for testing');
  }

  @Tool({ description: 'Reports progress' })
  async test_tool_with_progress(progress: Progress) {
    for (const done of [0, 50, 100]) {
      progress.report(done, 100);
      await sleep(50);
    }
    return 'Reported';
  }

  @Tool({ description: 'Mirrors an argument into a header' })
  test_header_param(@ToolArg('region', { header: 'Region' }) region: string) {
    return region;
  }

  @Tool({ description: 'Tool with JSON Schema 2020-12 features' })
  @McpInputSchema({
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    type: 'object',
    $defs: {
      address: {
        $anchor: 'addressDef',
        type: 'object',
        properties: { street: { type: 'string' }, city: { type: 'string' } },
      },
    },
    properties: {
      name: { type: 'string' },
      address: { $ref: '#/$defs/address' },
      contactMethod: { type: 'string', enum: ['phone', 'email'] },
      phone: { type: 'string' },
      email: { type: 'string' },
    },
    allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
    if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
    // oxlint-disable-next-line unicorn/no-thenable -- a JSON Schema keyword
    then: { required: ['phone'] },
    else: { required: ['email'] },
    additionalProperties: false,
  })
  json_schema_2020_12_tool(@ToolArgs() contact) {
    return contact;
  }

  private readonly toggleTool = onEveryInstance(
    'tools',
    () =>
      this.registry.removeTool('transient') ||
      this.registry.addTool({ name: 'transient', description: 'Comes and goes' }, () => 'Here'),
  );
  private readonly togglePrompt = onEveryInstance(
    'prompts',
    () =>
      this.registry.removePrompt('transient') ||
      this.registry.addPrompt({ name: 'transient', description: 'Comes and goes' }, () => 'Here'),
  );

  @Tool({ description: 'Adds or removes a tool' })
  async test_trigger_tool_change() {
    await this.toggleTool();
    return 'Changed';
  }

  @Tool({ description: 'Adds or removes a prompt' })
  async test_trigger_prompt_change() {
    await this.togglePrompt();
    return 'Changed';
  }

  @Prompt({ description: 'Text' })
  test_simple_prompt() {
    return 'This is a simple prompt for testing.';
  }

  @Prompt({ description: 'Two arguments' })
  test_prompt_with_arguments(@PromptArg('arg1') arg1: string, @PromptArg('arg2') arg2: string) {
    return `Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`;
  }

  @Complete({ prompt: 'test_prompt_with_arguments', argument: 'arg1' })
  suggest(typed: string) {
    return ['paris', 'park', 'party'].filter((word) => word.startsWith(typed));
  }

  @Prompt({ description: 'A resource' })
  test_prompt_with_embedded_resource(@PromptArg('resourceUri') uri: string) {
    return [
      Content.resource({ uri, mimeType: 'text/plain', text: 'Embedded resource content for testing.' }),
      'Please process the embedded resource above.',
    ];
  }

  @Prompt({ description: 'An image' })
  test_prompt_with_image() {
    return [Content.image(PNG, 'image/png'), 'Please analyze the image above.'];
  }

  @Resource({ uri: 'test://static-text', description: 'Text' })
  @Resource({ uri: 'test://watched-resource', description: 'Watched', name: 'watched' })
  staticText() {
    return 'This is the content of the static text resource.';
  }

  @Resource({ uri: 'test://static-binary', description: 'Bytes', mimeType: 'image/png' })
  staticBinary() {
    return PNG;
  }

  @ResourceTemplate({ uriTemplate: 'test://template/{id}/data', description: 'By id' })
  template(@ResourceArg('id') id: string) {
    return { id, templateTest: true, data: `Data for ID: ${id}` };
  }
}
