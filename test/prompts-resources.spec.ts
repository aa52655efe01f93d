import { Readable } from 'node:stream';
import { describe, expect, it } from '@jest/globals';
import { Injectable, NotFoundException, StreamableFile } from '@nestjs/common';
import { IsInt, IsOptional, Max } from 'class-validator';
import {
  Complete,
  Content,
  Prompt,
  PromptArg,
  PromptArgs,
  Resource,
  ResourceArg,
  ResourceTemplate,
} from 'nest-mcp-server';
import { startApp, useApp } from './support/app.js';
import { CLIENTS, connect } from './support/clients.js';
import { session, stateless } from './support/wire.js';

class LengthDto {
  @IsOptional() @IsInt() @Max(100) words?: number;
}

@Injectable()
class Library {
  @Prompt({ title: 'Review', description: 'Reviews code' })
  review(
    @PromptArg('language', { description: 'Its language' }) language: string,
    @PromptArg('tone', { enum: ['kind', 'blunt', 'brief'], default: 'kind' }) tone: string,
  ) {
    return `Review ${language}, be ${tone}`;
  }

  @Prompt()
  summary(@PromptArgs() { words }: LengthDto) {
    return [
      { role: 'assistant', content: `${typeof words} ${words}` },
      Content.image('cG5n', 'image/png'),
      { role: 'user', content: { type: 'text', text: 'by hand' } },
    ];
  }

  @Complete({ prompt: 'review', argument: 'language' })
  languages(prefix: string, others) {
    return ['java', 'javascript', 'rust']
      .filter((name) => name.startsWith(prefix))
      .map((name) => `${name}${others.tone ?? ''}`);
  }

  @Complete({ uriTemplate: 'note://n/{name}', argument: 'name' })
  async names() {
    return Array.from({ length: 150 }, (_, index) => `n${index}`);
  }

  @Resource({
    uri: 'doc://text',
    description: 'Words',
    mimeType: 'text/markdown',
    cacheTtl: 5000,
    cacheScope: 'public',
  })
  text() {
    return '# Hi';
  }

  @Resource({ uri: 'doc://json' })
  json() {
    return { a: 1 };
  }

  @Resource({ uri: 'doc://bytes', mimeType: 'image/png' })
  bytes() {
    return Buffer.from('png');
  }

  @Resource({ uri: 'doc://file' })
  file() {
    return new StreamableFile(Readable.from([Buffer.from('pd'), Buffer.from('f')]), {
      type: 'application/pdf',
    });
  }

  @Resource({ uri: 'doc://folder' })
  folder() {
    return [
      Content.resource({ uri: 'doc://folder/a', text: 'A' }),
      Content.resource({ uri: 'doc://folder/b', blob: Buffer.from('B') }),
    ];
  }

  @ResourceTemplate({ uriTemplate: 'note://n/{name}' })
  note(@ResourceArg('name') name: string) {
    if (name === 'gone') throw new NotFoundException();
    return name === 'nothing' ? undefined : { name };
  }

  @ResourceTemplate({ uriTemplate: 'note://n/{name}.md' })
  markdown(@ResourceArg('name') name: string) {
    return { markdown: name };
  }

  @ResourceTemplate({ uriTemplate: 'shop://items{?page,size,tag*}' })
  items(
    @ResourceArg('page', { type: 'integer', default: 1 }) page: number,
    @ResourceArg('size') size: number,
    @ResourceArg('tag') tag: string[],
  ) {
    return { page, size, tag };
  }

  @ResourceTemplate({ uriTemplate: 'files://{+path}' })
  path(@ResourceArg('path') path: string) {
    return { path };
  }

  @ResourceTemplate({ uriTemplate: 'tree://root{/segments*}{.format}' })
  tree(@ResourceArg('segments') segments: string[], @ResourceArg('format') format: string) {
    return { segments, format };
  }

  @ResourceTemplate({ uriTemplate: 'slow://{+a}-{+b}-{+c}-{+d}/{e}' })
  slow() {
    return 'matched';
  }
}

const server = useApp({ providers: [Library] });

describe.each(CLIENTS)('prompts and resources, through the %s client', (kind) => {
  it('lists and gets prompts', async () => {
    const client = await connect(kind, server.url);
    expect((await client.listPrompts()).prompts[0]).toEqual({
      name: 'review',
      title: 'Review',
      description: 'Reviews code',
      arguments: [
        { name: 'language', description: 'Its language', required: true },
        { name: 'tone', required: false },
      ],
    });
    expect(await client.getPrompt({ name: 'review', arguments: { language: '5' } })).toMatchObject({
      description: 'Reviews code',
      messages: [{ role: 'user', content: { type: 'text', text: 'Review 5, be kind' } }],
    });
    expect((await client.getPrompt({ name: 'summary', arguments: { words: '50' } })).messages).toEqual([
      { role: 'assistant', content: { type: 'text', text: 'number 50' } },
      { role: 'user', content: { type: 'image', data: 'cG5n', mimeType: 'image/png' } },
      { role: 'user', content: { type: 'text', text: 'by hand' } },
    ]);
  });

  it.each([
    ['review', {}, 'language: is required'],
    ['summary', { words: '500' }, 'words must not be greater than 100'],
    ['summary', { words: 'many' }, 'words: expected integer'],
    ['nope', {}, 'Unknown prompt'],
  ])('refuses the prompt %s %j', async (name, args, message) => {
    await expect(
      (await connect(kind, server.url)).getPrompt({ name, arguments: args }),
    ).rejects.toMatchObject({ code: -32602, message: expect.stringContaining(message) });
  });

  it('completes arguments', async () => {
    const client = await connect(kind, server.url);
    const complete = async (ref, name, value, context?) =>
      (await client.complete({ ref, argument: { name, value }, context })).completion;
    const review = { type: 'ref/prompt', name: 'review' };
    expect(await complete(review, 'language', 'ja', { arguments: { tone: '!' } })).toEqual({
      values: ['java!', 'javascript!'],
      total: 2,
      hasMore: false,
    });
    expect((await complete(review, 'tone', 'B')).values).toEqual(['blunt', 'brief']);
    const names = await complete({ type: 'ref/resource', uri: 'note://n/{name}' }, 'name', '');
    expect([names.values.length, names.total, names.hasMore]).toEqual([100, 150, true]);
    await expect(complete(review, 'nope', '')).rejects.toMatchObject({ code: -32602 });
  });

  it('lists and reads resources', async () => {
    const client = await connect(kind, server.url);
    const read = async (uri) => (await client.readResource({ uri })).contents;
    expect((await client.listResources()).resources).toContainEqual({
      uri: 'doc://text',
      name: 'text',
      description: 'Words',
      mimeType: 'text/markdown',
    });
    expect((await client.listResourceTemplates()).resourceTemplates).toContainEqual({
      uriTemplate: 'note://n/{name}',
      name: 'note',
    });
    expect(await read('doc://text')).toEqual([
      { uri: 'doc://text', mimeType: 'text/markdown', text: '# Hi' },
    ]);
    expect(await read('doc://json')).toEqual([
      { uri: 'doc://json', mimeType: 'application/json', text: '{"a":1}' },
    ]);
    expect(await read('doc://bytes')).toEqual([{ uri: 'doc://bytes', mimeType: 'image/png', blob: 'cG5n' }]);
    expect(await read('doc://file')).toEqual([
      { uri: 'doc://file', mimeType: 'application/pdf', blob: 'cGRm' },
    ]);
    expect(await read('doc://folder')).toEqual([
      { uri: 'doc://folder/a', text: 'A' },
      { uri: 'doc://folder/b', blob: 'Qg==' },
    ]);
    expect((await read('note://n/a'))[0].text).toBe('{"name":"a"}');
  });
});

describe('URI templates', () => {
  const read = (uri) => stateless(server.url).request('resources/read', { uri });

  it.each([
    ['shop://items', { page: 1 }],
    ['shop://items?size=5&page=2', { page: 2, size: 5 }],
    ['shop://items?page=&tag=a&tag=b%26c', { page: 1, tag: ['a', 'b&c'] }],
    ['note://n/a%20b', { name: 'a b' }],
    ['note://n/%2541', { name: '%41' }],
    ['note://n/a+b', { name: 'a+b' }],
    ['note://n/blåbær', { name: 'blåbær' }],
    ['note://n/a.b.md', { markdown: 'a.b' }],
    ['note://n/axmd', { name: 'axmd' }],
    ['files://a/b..c/d', { path: 'a/b..c/d' }],
    ['tree://root', {}],
    ['tree://root/a/b', { segments: ['a', 'b'] }],
    ['tree://root/a/b.json', { segments: ['a', 'b'], format: 'json' }],
  ])('reads %s', async (uri, expected) => {
    expect(JSON.parse((await read(uri)).result.contents[0].text)).toEqual(expected);
  });

  it.each([
    ['note://n/%zz', 'bad percent escape'],
    ['note://n/..', '".." segment'],
    ['note://n/a%2F..%2Fb', '".." segment'],
    ['files://a/%2e%2e/b', '".." segment'],
    ['files://a\\..\\b', '".." segment'],
    ['shop://items?pgae=2', 'the valid ones are page, size, tag'],
    ['shop://items?page=1&page=2', 'given twice'],
    ['shop://items?page=x', 'page: expected integer'],
  ])('refuses %s', async (uri, message) => {
    expect((await read(uri)).error).toMatchObject({
      code: -32602,
      message: expect.stringContaining(message),
    });
  });

  it.each([
    'note://n/a/b',
    'note://n/',
    'note://n/gone',
    'note://n/nothing',
    'shop://itemsx',
    `slow://${'-'.repeat(8000)}/`,
  ])('does not find URI %#', async (uri) => {
    expect((await read(uri)).error).toMatchObject({ code: -32602, data: { uri } });
    expect((await (await session(server.url)).request('resources/read', { uri })).error).toMatchObject({
      code: -32002,
      data: { uri },
    });
  });

  it('marks a read private unless the resource says otherwise', async () => {
    expect((await read('doc://json')).result).toMatchObject({ ttlMs: 0, cacheScope: 'private' });
    expect((await read('doc://text')).result).toMatchObject({ ttlMs: 5000, cacheScope: 'public' });
  });
});

describe('pagination', () => {
  it('walks a list with cursors that fit no other list', async () => {
    const client = stateless((await startApp({ providers: [Library], mcp: { pageSize: '2' } })).url);
    const pages: string[][] = [];
    let cursor;
    do {
      const { result } = await client.request('resources/list', { cursor });
      pages.push(result.resources.map(({ name }) => name));
      if ((cursor = result.nextCursor))
        expect((await client.request('prompts/list', { cursor })).error.code).toBe(-32602);
    } while (cursor);
    expect(pages).toEqual([['bytes', 'file'], ['folder', 'json'], ['text']]);
    expect((await client.request('tools/list', { cursor: 'nonsense' })).error.code).toBe(-32602);
    expect((await client.request('tools/list')).result.tools).toEqual([]);
  });
});
