// How much longer `nest build` takes with the plugin, for 200 tools. Needs `npm run build:apps` first.
import { createProject } from '../.build/test/support/projects.js';
import { median } from './load/measure.js';

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const typesOf = (id) => `
export class Filter${id} { @IsString() city: string; @IsOptional() @IsInt() seats?: number; tags: string[]; }
export interface Result${id} { /** Its id. */ id: string; at: Date; lines: { sku: string; state: 'open' | 'done' }[] }`;
const toolOf = (id) => `
  /**
   * Finds things.
   * @param filter What to find
   */
  @Tool()
  async find${id}(filter: types.Filter${id}, limit = 10, order?: 'asc' | 'desc', progress?: Progress): Promise<types.Result${id}> {
    progress?.report(limit);
    return { id: filter.city + order, at: new Date(), lines: [] };
  }`;

const files = Object.fromEntries(
  many(20, (file) => [
    [
      `src/types${file}.ts`,
      `import { IsInt, IsOptional, IsString } from 'class-validator';${many(10, (tool) => typesOf(file * 10 + tool)).join('')}`,
    ],
    [
      `src/tools${file}.ts`,
      `import { Injectable } from '@nestjs/common';\nimport { Progress, Tool } from 'nest-mcp-server';\nimport * as types from './types${file}.js';
@Injectable()\nexport class Tools${file} {${many(10, (tool) => toolOf(file * 10 + tool)).join('\n')}\n}`,
    ],
  ]).flat(),
);
const compilerOptions = { declaration: true, sourceMap: true };
const projects = [
  createProject('with-plugin', { files, compilerOptions }),
  createProject('without-plugin', { files, compilerOptions, builder: { plugins: [] } }),
];
const times = [[], []];
for (let round = 0; round < 9; round++) {
  for (const [index, project] of projects.entries()) {
    const start = performance.now();
    await project.build();
    times[index].push(performance.now() - start);
  }
}
if (projects[0].read('dist/tools19.js').split('nest-mcp-server:signature').length !== 11)
  throw new Error('The plugin did not run');
const [withPlugin, without] = times.map(median);
console.log(
  `${withPlugin.toFixed(0)} ms with the plugin, ${without.toFixed(0)} ms without: ${((withPlugin / without - 1) * 100).toFixed(1)}% longer`,
);
