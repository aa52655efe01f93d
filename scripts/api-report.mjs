// Compares the public types of each entry point with docs/api, or rewrites that with --update.
import { mkdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const localBuild = process.argv.includes('--update');
const SILENT = { logLevel: 'none', addToApiReportFile: false };
const FAULT = { logLevel: 'error', addToApiReportFile: false };
mkdirSync('docs/api', { recursive: true });

for (const [subpath, { import: entry }] of Object.entries(exports).filter(([, target]) => target.import)) {
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: entry.types,
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: 'nodenext', target: 'esnext', types: ['node'], skipLibCheck: true },
          files: [entry.types],
        },
      },
      apiReport: {
        enabled: true,
        reportFileName: subpath.slice(2) || 'index',
        reportFolder: 'docs/api',
        reportTempFolder: '.build/api',
        includeForgottenExports: true,
      },
      messages: {
        extractorMessageReporting: { default: SILENT, 'ae-undocumented': FAULT },
        tsdocMessageReporting: { default: SILENT },
      },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild,
    messageCallback: (message) => void (message.handled = message.logLevel === 'info'),
  });
  const hasAny = /^(?!\s*\/\/).*\bany\b/m.test(
    readFileSync(`.build/api/${subpath.slice(2) || 'index'}.api.md`, 'utf8').split('```ts')[1],
  );
  if (succeeded && !hasAny) continue;
  console.error(
    hasAny
      ? `${subpath} exposes the type any`
      : `The API of ${subpath} lacks JSDoc, or it has changed: run "npm run api" and review docs/api`,
  );
  process.exitCode = 1;
}
