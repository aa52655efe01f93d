// Writes the tables of docs/performance.md, and its chart, from the last runs on Node 24 and Node 20.
import { readFileSync, writeFileSync } from 'node:fs';

const PAGE = 'docs/performance.md';
const [node24, node20] = [24, 20].map((major) =>
  JSON.parse(readFileSync(`.build/bench/node${major}.json`, 'utf8')),
);
const number = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });
const times = (ratio) => `${ratio.toFixed(ratio < 2 ? 2 : ratio < 20 ? 1 : 0)}×`;
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
const find = (run, path, era) => run.rows.find((row) => row.path === path && row.era === era)?.results;
const fastest = (results, pattern) =>
  Object.entries(results ?? {})
    .filter(([name]) => pattern.test(name))
    .map(([name, figures]) => ({ name, ...figures }))
    .toSorted((a, b) => a.cpu - b.cpu)[0];

function standing(results) {
  const [ours, limit, peer] = [/^ours/, /^rest/, /^(?!ours|rest|beside)/].map((pattern) =>
    fastest(results, pattern),
  );
  const lead = peer && peer.cpu / ours.cpu;
  return { ours, limit, peer, lead, isMet: !peer || lead >= 2 || ours.cpu <= 1.15 * limit?.cpu };
}

const SMALL = 'small call, DTO';
const TARGETS = [
  ['`rekog` ÷ ours on Express, small call', SMALL, 'rekog', 'ours/express', { stateless: 7, session: 4 }],
  ['The same, 500 objects', '500 objects, DTO', 'rekog', 'ours/express', { stateless: 2.5, session: 2.5 }],
  ['The same, list of 50', 'list of 50', 'rekog', 'ours/express', { stateless: 40, session: 40 }],
  ['`tmcp` ÷ ours, small call', SMALL, 'tmcp', 'ours', { stateless: 3 }],
  [
    'Ours ÷ the controller, Express',
    SMALL,
    'ours/express',
    'rest/express',
    { stateless: -1.1, session: -1.1 },
  ],
  ['The same, Fastify', SMALL, 'ours/fastify', 'rest/fastify', { stateless: -1.3, session: -1.3 }],
  ['The same, platform-node', SMALL, 'ours/node', 'rest/node', { stateless: -1.3, session: -1.3 }],
  ['1,000 tools ÷ 10 tools', 'small call, 10 tools', 'beside', 'ours', { stateless: -1.1, session: -1.1 }],
];

/** A negative target is an upper bound. */
const targets = table(
  ['Ratio', 'Era', 'Target', 'Node 24', 'Node 20'],
  TARGETS.flatMap(([label, path, above, below, byEra]) =>
    Object.entries(byEra).map(([era, target]) => {
      const cells = [node24, node20].map((run) => {
        const [top, bottom] = [above, below].map((name) =>
          fastest(find(run, path, era), new RegExp(`^${name}`)),
        );
        const ratio = top.cpu / bottom.cpu;
        return (target > 0 ? ratio >= target : ratio <= -target) ? times(ratio) : `**${times(ratio)}**`;
      });
      return [label, era, `${target > 0 ? '≥' : '≤'} ${Math.abs(target)}×`, ...cells];
    }),
  ),
);

const withSpread = (one) => (one ? `${number(one.cpu)} ±${Math.round(one.spread * 50)}%` : '');
const leadOf = ({ lead, isMet }) => (lead ? (isMet ? times(lead) : `**${times(lead)}**`) : '');
const paths = table(
  [
    'Path',
    'Era',
    'Ours, µs',
    'On Express',
    'Controller',
    'Fastest peer',
    'Lead',
    'On Node 20',
    'Calls/s',
    'p99, ms',
    'Memory, MB',
  ],
  node24.rows.map(({ path, era, results }) => {
    const now = standing(results);
    const older = find(node20, path, era);
    const pair = (key) => [now.ours, now.peer].flatMap((one) => (one ? number(one[key]) : [])).join(' / ');
    const plain = (one) => (one ? number(one.cpu) : '');
    return [
      path,
      era,
      withSpread(now.ours),
      plain(results['ours/express']),
      plain(now.limit),
      now.peer ? `${now.peer.name} ${withSpread(now.peer)}` : '',
      leadOf(now),
      older ? leadOf(standing(older)) : '',
      ...['rate', 'p99', 'rss'].map(pair),
    ];
  }),
);

function chart() {
  const bars = node24.rows.map((row) => ({ ...row, ...standing(row.results) })).filter(({ lead }) => lead);
  const [left, step, perDoubling] = [230, 16, 60];
  const x = (ratio) => left + perDoubling * (Math.log2(ratio) + 3);
  const height = bars.length * step + 60;
  const grid = [1, 2, 4, 8, 16, 32, 64].map(
    (ratio) =>
      `<path d="M${x(ratio)} 42V${height - 10}" stroke="#${ratio === 2 ? '555' : 'ddd'}"/><text x="${x(ratio)}" y="38" text-anchor="middle">${ratio}×</text>`,
  );
  const rows = bars.map(({ path, era, lead, isMet }, index) => {
    const y = 48 + index * step;
    const [from, to] = [x(1), x(lead)].toSorted((a, b) => a - b).map(Math.round);
    return `<text x="${left}" y="${y + 10}" text-anchor="end">${path}, ${era}</text><rect x="${from}" y="${y}" width="${to - from}" height="12" fill="#${isMet ? '2b6cb0' : 'c05621'}"/><text x="${to + 4}" y="${y + 10}">${times(lead)}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 ${height}" font-family="sans-serif" font-size="11">
<rect width="860" height="${height}" fill="#fff"/>
<text x="10" y="18" font-size="14">CPU per call of the fastest peer, as a multiple of ours (log scale; orange misses the target)</text>
${[...grid, ...rows].join('\n')}
</svg>\n`;
}

const sections = {
  machine: `Measured on ${node24.machine}, and on ${node20.machine.split(',')[0]}.`,
  targets,
  paths,
};
writeFileSync(
  PAGE,
  readFileSync(PAGE, 'utf8').replace(
    /<!-- (\w+) -->.*?<!-- end -->/gs,
    (_whole, name) => `<!-- ${name} -->\n\n${sections[name]}\n\n<!-- end -->`,
  ),
);
writeFileSync('docs/performance.svg', chart());
