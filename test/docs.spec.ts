import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, it } from '@jest/globals';
import * as nest from '@nestjs/common';
import * as validator from 'class-validator';
import * as mcp from 'nest-mcp-server';
import ts from 'typescript';

const FOLDER = resolve('.build/docs');
const PAGES = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(page, 'utf8');

/** What a snippet may use without importing it. The first source that has a name wins. */
const SOURCES = {
  'nest-mcp-server': [...Object.keys(mcp), 'type McpHooks', 'type McpCall', 'type McpResult'],
  'class-transformer': ['Type'],
  '@nestjs/common': [
    ...Object.keys(nest),
    'type CanActivate',
    'type ExecutionContext',
    'type NestInterceptor',
    'type CallHandler',
  ],
  'nest-mcp-server/apps': ['McpView'],
  'class-validator': Object.keys(validator).filter((name) => /^[A-Z]/.test(name)),
  '@nestjs/core': ['NestFactory'],
  '@nestjs/config': ['ConfigModule', 'ConfigService'],
  '@nestjs/testing': ['Test'],

  rxjs: ['timeout'],
  zod: ['z'],
  '../../sample/booking/booking.dto.js': ['DriverDto', 'SearchDto'],
  '../../sample/booking/booking.module.js': ['BookingModule'],
  '../../sample/booking/fleet.service.js': ['CarUnavailableError'],
  './app.js': ['AppModule', 'AdminModule', 'OwnerGuard', 'Roles', 'png', 'Service'],
};

const APP = `
import type { ElicitationCompletion } from 'nest-mcp-server';
import type { Fleet } from '../../sample/booking/fleet.service.js';
export class AppModule {}
export class AdminModule {}
export class OwnerGuard { canActivate() { return true; } }
export declare const Roles: (role: string) => MethodDecorator;
export declare const png: Buffer;

export declare class Service {
  fleet: Fleet;
  completion: ElicitationCompletion;

  payments: { isPaid(id: string): Promise<boolean>; markPaid(id: string): Promise<void>; hold(id: string): Promise<{ id: string }> };
}`;

/** The reader's own files, which snippets import, and the globals of a test runner. */
const OWN_FILES = {
  'app.module.ts': "export { AppModule } from './app.js';",
  'owner.guard.ts': "export { OwnerGuard } from './app.js';",
  'auth/auth.module.ts': 'export class AuthModule {}',
  'users/users.module.ts': 'export class UsersModule {}',
  'users/users.service.ts':
    'export declare class UsersService { findById(id: number): Promise<{ userId: number; username: string } | undefined> }',
  'cars.tools.ts': "export * from './tutorial.md.1.js';",
  'globals.d.ts': ['it', 'expect', 'beforeEach', 'afterEach']
    .map((name) => `declare const ${name}: typeof import('@jest/globals').${name};`)
    .join(''),
  ...Object.fromEntries(
    ['booking.dto', 'booking.module', 'fleet.service'].map((name) => [
      `${name}.ts`,
      `export * from '../../sample/booking/${name}.js';`,
    ]),
  ),
};

function asModule(snippet) {
  const isMembers = /^(\/\*\*|@)/.test(snippet) && !/^export class/m.test(snippet);
  const code = isMembers ? `export class Snippet extends Service {\n${snippet}}` : snippet;
  const known = new Set(
    [...code.matchAll(/(?:class|const) (\w+)|import \{([^}]*)\}/g)].flatMap(
      ([, name, names]) => name ?? names.match(/\w+/g),
    ),
  );
  const imports = Object.entries(SOURCES).flatMap(([source, names]) =>
    names.flatMap((specifier) => {
      const name = specifier.replace('type ', '');
      if (known.has(name) || name === 'default' || !code.split(/\W+/).includes(name)) return [];
      known.add(name);
      return `import { ${specifier} } from '${source}';`;
    }),
  );
  return `${imports.join('')}\n${code}`;
}

it('compiles every piece of TypeScript in the manual, and a store, against the built package', () => {
  const snippets = PAGES.flatMap((page) =>
    [...read(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => [
      `${page.replace('docs/', '')}.${index + 1}.ts`,
      // The first of a page is a whole file.
      index === 0 || code.startsWith('// ') ? code : asModule(code),
    ]),
  );
  const store = ['map.store.ts', read('test/support/map.store.ts')];
  const files = [
    ...snippets,
    ...Object.entries(OWN_FILES),
    store,
    ['app.ts', APP],
    ['metadata.ts', 'export default async () => ({});'],
  ];
  rmSync(FOLDER, { recursive: true, force: true });
  for (const [name, code] of files) {
    mkdirSync(dirname(join(FOLDER, name)), { recursive: true });
    writeFileSync(join(FOLDER, name), code);
  }
  const { options } = ts.parseJsonConfigFileContent(JSON.parse(read('tsconfig.json')), ts.sys, resolve('.'));
  const program = ts.createProgram(
    files.map(([name]) => join(FOLDER, name)),
    {
      ...options,
      noEmit: true,
      noUnusedLocals: false,
      declaration: false,
      rootDir: resolve('.'),
      outDir: undefined,
    },
  );
  const problems = ts
    .getPreEmitDiagnostics(program)
    .map(
      ({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`,
    );
  expect(snippets.length).toBeGreaterThan(35);
  expect(problems).toEqual([]);
}, 120_000);

it('links only to pages and headings that exist', () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [
      ...read(page)
        .replace(/^```.*?^```/gms, '')
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

it('quotes only messages that the module has', () => {
  const source = readdirSync('lib', { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => read(`lib/${file}`))
    .join('');
  const quoted = [...read('docs/troubleshooting.md').matchAll(/^\| `([^`]+)`/gm)].map(([, text]) => text);
  expect(quoted.length).toBeGreaterThan(20);
  expect(quoted.filter((text) => !source.includes(text))).toEqual([]);
});

it('names every option in the reference', () => {
  const options = [
    ...read('lib/options/module-options.ts')
      .split('interface McpModuleOptions')[1]
      .matchAll(/^ {2}(\w+)\?/gm),
  ].map(([, name]) => name);
  expect(options.length).toBeGreaterThan(35);
  expect(options.filter((name) => !read('docs/options.md').includes(`\`${name}\``))).toEqual([]);
});
