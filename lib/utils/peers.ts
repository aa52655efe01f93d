import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import search from './search-paths.cjs';

/** The oldest version that works, and the newest line. They are not in package.json, where they would block an install. */
export const PEERS = {
  '@opentelemetry/api': ['1.9.0', 1],
  bullmq: ['5.50.0', 6],
  ioredis: ['5.4.2', 6],
  jose: ['5.0.0', 6],
  'nest-commander': ['3.18.0', 3],
  // Its metadata documents are experimental, and change with a minor version.
  'oidc-provider': ['9.16.1', '9.17'],
  'openid-client': ['6.1.7', 6],
  typescript: ['5.5.2', 6],
} as const;

export function checkPeer(subpath: string, name: keyof typeof PEERS): void {
  const manifest = search.paths
    .map((folder) => join(folder, name, 'package.json'))
    .find((path) => existsSync(path));
  if (!manifest) return;
  const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string };
  const [oldest, newest] = PEERS[name];
  const order = (other: string): number => version.localeCompare(other, 'en', { numeric: true });
  if (order(oldest) < 0 || (order(`${newest}`) > 0 && !version.startsWith(`${newest}.`)))
    throw new Error(
      `nest-mcp-server/${subpath} works with ${name} ${oldest} to ${newest}.x, and this app has ${version}`,
    );
}
