// One app, built in each way. Each must publish the same schema and hide the same fields as the build of tsc.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { install, nest, output, run, writeFiles } from './projects.mjs';

const TOOLS = `
import { Injectable } from '@nestjs/common';
import { PartialType } from '@nestjs/mapped-types';
import { Exclude, Transform } from 'class-transformer';
import { IsString } from 'class-validator';
import { McpProperty, Tool } from 'nest-mcp-server';

export class User { name = 'Ann'; @Exclude() passwordHash = 'SECRET'; }
export class Query {
  @McpProperty({ description: 'Whom to find' }) @IsString() @Transform(({ value }) => value.trim()) name!: string;
  @Exclude() @IsString() role: string = 'user';
}
export class Change extends PartialType(Query) {}

@Injectable()
export class Users {
  /** Finds a user. */
  @Tool() find(query: Query, stars: 1 | 2 | 3) { return { name: query.name, stars, user: new User() }; }
}
@Injectable()
export class Changes {
  @Tool() change(change: Change) { return change; }
}`;
const MAIN = `
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule } from 'nest-mcp-server';
import { McpTestClient } from 'nest-mcp-server/testing';
import metadata from './metadata.js';
import { Changes, Users } from './tools.js';

@Module({ imports: [McpModule.forRoot()], providers: process.env.MAPPED ? [Users, Changes] : [Users] })
class AppModule {}

void McpModule.loadPluginMetadata(metadata).then(async () => {
  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
  const client = await McpTestClient.connect(app);
  const { text } = await client.callTool('find', { query: { name: ' Ann ' }, stars: 2 });
  console.log(JSON.stringify([await client.listTools(), text]));
  await app.close();
});`;
const OPTIONAL = [
  'class-transformer/storage',
  '@nestjs/microservices',
  '@nestjs/websockets',
  '@nestjs/platform-express',
  '@nestjs/platform-node',
];
const WEBPACK = `
export default ({ alias }) => ({
  mode: 'none', target: 'node', entry: './dist/main.js',
  output: { filename: 'webpack.cjs', asyncChunks: false },
  module: { parser: { javascript: { createRequire: true } } },
  resolve: { alias: alias ? { 'class-transformer$': 'class-transformer/cjs/index.js' } : {} },
  externals: ({ request }, done) => ${JSON.stringify(OPTIONAL)}.some((name) => request.startsWith(name)) ? done(null, 'commonjs ' + request) : done(),
});`;

export function checkBuilds(folder, tarball) {
  const compilerOptions = {
    module: 'nodenext',
    target: 'ES2023',
    strict: true,
    skipLibCheck: true,
    types: ['node'],
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
  };
  const sourcesIn = (path) => ({
    [`${path}/tools.ts`]: TOOLS,
    [`${path}/main.ts`]: MAIN,
    [`${path}/metadata.ts`]: 'export default async () => ({});',
  });
  const plugins = ['nest-mcp-server'];
  const project = {
    type: 'application',
    root: 'apps/api',
    sourceRoot: 'apps/api/src',
    entryFile: 'main',
    compilerOptions: { tsConfigPath: 'apps/api/tsconfig.json' },
  };
  writeFiles(folder, {
    'package.json': { name: 'app', private: true, type: 'module' },
    'tsconfig.json': {
      compilerOptions: { ...compilerOptions, rootDir: 'src', outDir: 'dist' },
      include: ['src'],
    },
    'apps/api/tsconfig.json': {
      compilerOptions: { ...compilerOptions, rootDir: '../..', outDir: '../../dist/apps/api' },
      include: ['src'],
    },
    'nest-cli.json': { sourceRoot: 'src', compilerOptions: { plugins } },
    'rspack.json': { sourceRoot: 'src', compilerOptions: { plugins, builder: 'rspack', typeCheck: true } },
    'monorepo.json': {
      monorepo: true,
      ...project,
      projects: { api: project },
      compilerOptions: { plugins, builder: 'rspack', typeCheck: true },
    },
    'webpack.config.js': WEBPACK,
    ...sourcesIn('src'),
    ...sourcesIn('apps/api/src'),
  });
  install(
    folder,
    `${nest('12', 'common', 'core', 'cli', 'mapped-types')} typescript@6.0 webpack@5 webpack-cli@6 esbuild @rspack/core@1 webpack-node-externals ${tarball}`,
  );

  const report = (file, env = '') => output(`${env} node ${file}`, folder);
  /** Away from node_modules, so that it has only what is in it. */
  const moved = (file) => {
    const target = join(folder, '../bundles', basename(file).replace(/\.js$/, '.mjs'));
    cpSync(join(folder, file), target);
    return target;
  };
  run('npx nest build', folder);
  const [expected, withMapped] = [report('dist/main.js'), report('dist/main.js', 'MAPPED=1')];
  assert.match(expected, /Finds a user.*Whom to find.*"enum":\[1,2,3\].*name\\":\\"Ann\\",\\"stars/);
  assert.doesNotMatch(withMapped, /SECRET|role/);

  const banner = `--banner:js="import { createRequire as own } from 'node:module'; const require = own(import.meta.url);"`;
  const externals = OPTIONAL.map((name) => `--external:${name}`).join(' ');
  const builds = {
    esbuild: [
      `esbuild dist/main.js --bundle --platform=node --format=esm --keep-names --log-level=error ${externals} ${banner} --outfile=dist/esbuild.js`,
      () => moved('dist/esbuild.js'),
    ],
    webpack: ['webpack --stats errors-only', () => moved('dist/webpack.cjs')],
    "the Nest CLI's bundler": [
      'nest build -c rspack.json --bundle-dependencies',
      () => moved('dist/main.js'),
    ],
    'a monorepo': ['nest build api -c monorepo.json', () => 'dist/apps/api/main.js'],
  };
  for (const [name, [command, fileOf]] of Object.entries(builds)) {
    run(`npx ${command}`, folder);
    assert.equal(report(fileOf()), expected, name);
    console.log(`${name} gives what tsc gives`);
    if (name !== 'webpack') continue;
    assert.throws(() => report(fileOf(), 'MAPPED=1'), /Change is a mapped type.*resolve\.alias/);
    run(`npx ${command} --env alias`, folder);
    assert.equal(report(fileOf(), 'MAPPED=1'), withMapped);
  }
}
