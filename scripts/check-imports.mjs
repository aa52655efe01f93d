// Fails when a folder of lib/ imports from a later layer, or when two files import each other.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';

/** A folder may import from earlier rows only. `.` is the files directly in lib/. */
const LAYERS = [
  ['protocol'],
  ['store', 'schema'],
  ['options', 'results'],
  ['context'],
  ['decorators', 'interactions'],
  ['nest'],
  ['registry'],
  ['server'],
  ['http', 'stdio'],
  ['.'],
  ['jwt', 'plugin', 'cli', 'testing', 'redis', 'otel'],
  ['bullmq'],
];

const folderOf = (file) => (file.includes('/') ? file.split('/')[0] : '.');
const layerOf = (file) => LAYERS.findIndex((row) => row.includes(folderOf(file)));
const importsOf = (file) =>
  ts
    .preProcessFile(readFileSync(`lib/${file}`, 'utf8'))
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => posix.join(posix.dirname(file), fileName).replace(/\.js$/, '.ts'));

const files = readdirSync('lib', { recursive: true })
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => file.endsWith('.ts'));
const graph = new Map(files.map((file) => [file, importsOf(file)]));
const problems = [];

for (const [file, targets] of graph) {
  if (layerOf(file) < 0) problems.push(`${file}: its folder is missing from LAYERS`);
  for (const target of targets) {
    if (folderOf(target) !== folderOf(file) && layerOf(target) >= layerOf(file)) {
      problems.push(`${file} must not import ${target}`);
    }
  }
}

const finished = new Set();
function visit(file, trail) {
  if (trail.includes(file))
    problems.push(`cycle: ${[...trail.slice(trail.indexOf(file)), file].join(' > ')}`);
  else if (!finished.has(file)) for (const target of graph.get(file) ?? []) visit(target, [...trail, file]);
  finished.add(file);
}
for (const file of files) visit(file, []);

console.log(problems.join('\n') || `Imports run one way in ${files.length} files`);
process.exitCode = problems.length > 0 ? 1 : 0;
