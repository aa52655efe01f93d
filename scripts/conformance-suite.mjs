// Runs scenarios of the official suite against a URL. Some pass with no checks at all, so the checks are counted.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const run = promisify(execFile);
const SUITE = 'node_modules/@modelcontextprotocol/conformance';

function required(revision, expectedCount) {
  const list = /^server:\n((?:\s*(?:- |#).*\n)+)/m.exec(
    readFileSync(`${SUITE}/requirements/${revision}.yaml`, 'utf8'),
  )[1];
  const scenarios = [...list.matchAll(/^\s*- (\S+)/gm)].map(([, name]) => [revision, name]);
  if (scenarios.length !== expectedCount)
    throw new Error(`${revision} lists ${scenarios.length} scenarios, not ${expectedCount}`);
  return scenarios;
}

/** The suite has no list of requirements for these two, so all that it says apply are run. */
async function applying(revision, expectedCount) {
  const { stdout } = await run(process.execPath, [`${SUITE}/dist/index.js`, 'list', '--server']);
  const scenarios = [...stdout.matchAll(/- (\S+) \[(.*)\]/g)].filter(([, , revisions]) =>
    revisions.includes(revision),
  );
  if (scenarios.length !== expectedCount)
    throw new Error(`${revision} has ${scenarios.length} scenarios, not ${expectedCount}`);
  return scenarios.map(([, name]) => [revision, name]);
}

export const CORE_SCENARIOS = [
  ...(await applying('2025-03-26', 1)),
  ...(await applying('2025-06-18', 27)),
  ...required('2025-11-25', 30),
  ...required('2026-07-28', 37),
  ['2025-11-25', 'server-session-lifecycle'],
  ['2025-11-25', 'json-schema-2020-12'],
  ['2026-07-28', 'json-schema-2020-12'],
  ['2026-07-28', 'http-header-validation'],
  ['2026-07-28', 'http-custom-header-server-validation'],
  ...['directory', 'enumeration', 'manifest'].map((name) => ['2026-07-28', `sep-2640-skills-${name}`]),
];

// The tenth, on notifications, has no checks yet.
export const TASK_SCENARIOS = [
  'lifecycle',
  'capability-negotiation',
  'wire-fields',
  'request-state-removal',
  'mrtr-input',
  'request-headers',
  'dispatch-and-envelope',
  'required-task-error',
  'mrtr-composition',
].map((name) => ['2026-07-28', `tasks-${name}`]);

const AUTHORIZATION_SCENARIOS = ['authorization-server-metadata-endpoint', 'authorization-code-grant'];

/** One run of the suite. Its results are in a folder for each scenario, which is named after it. */
async function runSuite(args, onStart) {
  const folder = mkdtempSync(join(tmpdir(), 'conformance-'));
  const running = run(process.execPath, [`${SUITE}/dist/index.js`, ...args, '--output-dir', folder]);
  onStart?.(running.child);
  const { code = 0 } = await running.catch((error) => error);
  const results = readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith('checks.json'))
    .map((file) => ({ file, checks: JSON.parse(readFileSync(join(folder, file), 'utf8')) }));
  rmSync(folder, { recursive: true });
  return { code, results };
}

function judge({ code, results }, revision, scenario) {
  const checks = results.flatMap(({ file, checks }) => (file.includes(scenario) ? checks : []));
  const passed = checks.filter(({ status }) => status === 'SUCCESS').length;
  const faults = checks.filter(({ status }) => status !== 'SUCCESS' && status !== 'INFO');
  const isGood = code === 0 && passed > 0 && faults.length === 0;
  console.log(`${isGood ? 'ok  ' : 'FAIL'} ${revision} ${scenario}: ${passed} checks`);
  for (const { status, id, errorMessage, details } of faults)
    console.log(`       ${status} ${id}: ${errorMessage ?? JSON.stringify(details)}`);
  return { isGood, passed };
}

function summarize(outcomes) {
  const good = outcomes.filter(({ isGood }) => isGood).length;
  console.log(
    `${good} of ${outcomes.length} scenarios passed, with ${outcomes.reduce((sum, { passed }) => sum + passed, 0)} checks`,
  );
  return good === outcomes.length;
}

/** Returns whether every scenario passed, with no warning and nothing skipped. */
export async function runScenarios(url, scenarios) {
  const outcomes = [];
  for (const [revision, scenario] of scenarios) {
    const flags = ['--url', url, '--scenario', scenario, '--spec-version', revision];
    outcomes.push(judge(await runSuite(['server', '--force', ...flags]), revision, scenario));
  }
  return summarize(outcomes);
}

/** In one run, since the second scenario takes the metadata from the first. */
export async function runAuthorizationScenarios(flags, onStart) {
  const revision = '2026-07-28';
  const outcome = await runSuite(['authorization', ...flags, '--spec-version', revision], onStart);
  return summarize(AUTHORIZATION_SCENARIOS.map((scenario) => judge(outcome, revision, scenario)));
}
