// Fails when a folder of lib/ imports from a later layer, when two files import each other, or when code reaches
// for what its folder must not know.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';

/** A folder may import from earlier rows only. `.` is the files directly in lib/. */
const LAYERS = [
  ['utils'],
  ['protocol'],
  ['store', 'schema'],
  ['options', 'results'],
  ['context'],
  ['decorators', 'interactions'],
  ['core'],
  ['eras', 'nest'],
  ['server'],
  ['transports'],
  ['injection.ts'],
  ['extensions'],
  ['.'],
  [
    'jwt',
    'plugin',
    'cli',
    'testing',
    'redis',
    'otel',
    'tool-search',
    'apps',
    'skills',
    'oauth',
    'schematics',
  ],
  ['bullmq'],
];

/** Who alone may import a library's private files. */
const INTERNALS = [
  [/^@nestjs\/[\w-]+\/./, 'nest/'],
  [/^class-(validator|transformer)\/./, 'schema/class-metadata/'],
];
const NOT_IN_CORE = /^(tasks?|eras?|sessions?|stateless|transports?|http|stdio|nestjs)$/;

const folderOf = (file) => (file.includes('/') || file === 'injection.ts' ? file.split('/')[0] : '.');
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

const declarationsOf = (file) =>
  ts
    .createSourceFile(file, readFileSync(`lib/${file}`, 'utf8'), ts.ScriptTarget.Latest)
    .statements.filter((node) => node.moduleSpecifier);
const namesOf = ({ importClause, exportClause }) =>
  (importClause?.namedBindings ?? exportClause)?.elements?.map(
    ({ propertyName, name }) => (propertyName ?? name).text,
  ) ?? ['*'];
const resolved = (file, { moduleSpecifier }) => posix.join(posix.dirname(file), moduleSpecifier.text);
const publicNames = new Set(
  declarationsOf('index.ts').flatMap((node) =>
    namesOf(node).map((name) => `${name} of ${resolved('index.ts', node)}`),
  ),
);

for (const file of files) {
  const ownFolder = /^extensions\/[^/]+\//.exec(file)?.[0];
  for (const node of declarationsOf(file)) {
    const specifier = node.moduleSpecifier.text;
    for (const [pattern, folder] of INTERNALS)
      if (pattern.test(specifier) && !file.startsWith(folder))
        problems.push(`${file}: only ${folder} may import ${specifier}`);
    if (!ownFolder || !specifier.startsWith('.') || resolved(file, node).startsWith(ownFolder)) continue;
    for (const used of namesOf(node).map((name) => `${name} of ${resolved(file, node)}`))
      if (!publicNames.has(used))
        problems.push(`${file}: an extension may use only the public API, and not ${used}`);
  }
  if (folderOf(file) !== 'core') continue;
  const words = readFileSync(`lib/${file}`, 'utf8').match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g);
  for (const word of new Set(words.map((each) => each.toLowerCase())))
    if (NOT_IN_CORE.test(word)) problems.push(`${file}: the core must not name "${word}"`);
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
