import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import ts from 'typescript';

const recordedVersions = new Map<string, Set<string>>();

/**
 * A signature holds types from other files, but TypeScript emits a file again only when its own version changes.
 * So the file is given a version that the next build cannot match: in memory for watch mode, on disk for `incremental`.
 */
export function emitAgainNextTime(file: ts.SourceFile, options: ts.CompilerOptions): void {
  const versioned = file as { version?: string };
  if (versioned.version === undefined) return;
  const buildInfo = ts.getTsBuildInfoEmitOutputFilePath(options);
  if (buildInfo) {
    if (!recordedVersions.has(buildInfo)) process.once('exit', () => forgetVersions(buildInfo));
    recordedVersions.getOrInsertComputed(buildInfo, () => new Set()).add(versioned.version);
  }
  versioned.version = versioned.version.replace(
    /(?:\+(\d+))?$/,
    (_suffix, count = '0') => `+${Number(count) + 1}`,
  );
}

function forgetVersions(buildInfo: string): void {
  if (!existsSync(buildInfo)) return;
  const versions = recordedVersions.get(buildInfo)!;
  writeFileSync(
    buildInfo,
    readFileSync(buildInfo, 'utf8').replace(/"([\da-f]{64})"/g, (text, version: string) =>
      versions.has(version) ? `"${version}+0"` : text,
    ),
  );
}
