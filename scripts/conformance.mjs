import { startProcess } from '../.build/test/support/processes.js';
import { CORE_SCENARIOS, runScenarios } from './conformance-suite.mjs';

const server = await startProcess('.build/test/apps/conformance/main.js');
try {
  if (!(await runScenarios(server.url, CORE_SCENARIOS))) process.exitCode = 1;
} finally {
  await server.stop();
}
