// Writes the tables of docs/performance.md and the README from the last run.
import { readFileSync, writeFileSync } from 'node:fs';

const { machine, rows } = JSON.parse(readFileSync('.build/bench/results.json', 'utf8'));
const find = (path, era) => rows.find((row) => row.path === path && row.era === era).results;
const table = (head, body) =>
  [head, head.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
const cpu = (one) => (one ? Math.round(one.cpu).toLocaleString('en') : '');
const times = (above, below) =>
  above && below ? `${(above.cpu / below.cpu).toFixed(above.cpu < 2 * below.cpu ? 2 : 1)}×` : '';
const fastestPeer = (results) =>
  Object.entries(results)
    .filter(([name]) => !/^(ours|rest|bare|beside)/.test(name))
    .toSorted(([, a], [, b]) => a.cpu - b.cpu)[0] ?? [];
const among = (pattern, toCells) =>
  rows.filter(({ path }) => pattern.test(path)).map(({ path, era, results }) => toCells(results, path, era));

const sections = {
  machine: `Measured on ${machine}.`,
  guarded: table(
    ['Work', 'Client', 'Ours', 'Over REST', 'Ours ÷ REST', '`@rekog/mcp-nest`', 'It ÷ ours'],
    among(/^guarded/, ({ 'ours/express': ours, 'rest/express': rest, rekog }, path, era) => [
      path.replace('guarded app, ', 'A '),
      era,
      cpu(ours),
      cpu(rest),
      times(ours, rest),
      cpu(rekog),
      times(rekog, ours),
    ]),
  ),
  peers: table(
    [
      'Work',
      'Client',
      'Ours on Express',
      '`rekog`',
      'It ÷ ours',
      'Ours on platform-node',
      'Fastest peer',
      'It ÷ ours',
    ],
    among(/^(?!guarded|boot|search|small call, 10)/, (results, path, era) => {
      const [name, peer] = fastestPeer(results);
      const { 'ours/express': express, 'ours/node': node, rekog } = results;
      return [
        path,
        era,
        cpu(express),
        cpu(rekog),
        times(rekog, express),
        cpu(node),
        peer ? `\`${name}\` ${cpu(peer)}` : '',
        times(peer, node ?? express),
      ];
    }),
  ),
  limit: table(
    ['Server', 'A small call', '÷ bare Node'],
    Object.entries({
      bare: 'Bare `node:http`',
      'rest/node': 'A Nest controller on platform-node',
      'ours/node': 'Ours on platform-node',
      'rest/express': 'A Nest controller on Express',
      'ours/express': 'Ours on Express',
    }).map(([name, label]) => {
      const results = find('small call, DTO', 'stateless');
      return [label, cpu(results[name]), times(results[name], results.bare)];
    }),
  ),
  boot: table(
    ['CPU until the first reply', 'Ours, ms', 'A plain Nest app, ms', 'Ratio'],
    among(/^boot/, ({ 'ours/express': ours, 'rest/express': rest }, path) => [
      path,
      Math.round(ours.cpu / 1000),
      Math.round(rest.cpu / 1000),
      times(ours, rest),
    ]),
  ),
  catalog: table(
    ['With 1,000 tools', '÷ a small call'],
    [
      ...among(/^small call, 10/, (results, _path, era) => [
        `A small call, against one with 10 tools, ${era}`,
        times(results.beside, results['ours/express']),
      ]),
      ...among(/^search/, (results) => [
        'A tool search that matches all of them',
        times(results['ours/express'], results.beside),
      ]),
    ],
  ),
  headline: table(
    ['Tool', 'Client', 'Ours', 'The same method over REST', '`@rekog/mcp-nest`'],
    among(/^guarded.*tool$/, (results, path, era) => [
      path.includes('route') ? 'On a route' : 'On a provider',
      era,
      ...['ours/express', 'rest/express', 'rekog'].map((name) => `${cpu(results[name])} µs`),
    ]),
  ),
};

for (const page of ['docs/performance.md', 'README.md'])
  writeFileSync(
    page,
    readFileSync(page, 'utf8').replace(
      /<!-- (\w+) -->.*?<!-- end -->/gs,
      (_whole, name) => `<!-- ${name} -->\n\n${sections[name]}\n\n<!-- end -->`,
    ),
  );
