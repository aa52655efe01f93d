// What some profiles need beside the server: a token, a Redis, or tools that the plugin has compiled.
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { createProject } from '../.build/test/support/projects.js';
import { startRedis } from '../.build/test/support/redis-server.js';
import { APP_SECRET, ISSUER, RESOURCE } from './workload.js';

const PLUGIN_TOOLS = `
import { Injectable } from '@nestjs/common';
import { Tool } from 'nest-mcp-server';

interface Line { sku: string; quantity: number; price: number; gift: boolean }

@Injectable()
export class Tools {
  @Tool() search(city: string, seats: number, automatic: boolean): string { return \`\${city}:\${seats}:\${automatic}\`; }
  @Tool() order(lines: Line[]): string { return \`total \${lines.reduce((sum, { quantity }) => sum + quantity, 0)}\`; }
}`;

export async function prepareFixtures(paths) {
  const { publicKey, privateKey } = await generateKeyPair('RS256');
  const claims = { iss: ISSUER, aud: RESOURCE, sub: 'ann' };
  const token = await new SignJWT(claims)
    .setProtectedHeader({ alg: 'RS256' })
    .setExpirationTime('2h')
    .sign(privateKey);
  const redis = paths.some(({ ours }) => ours?.redis) ? await startRedis() : undefined;
  const project = paths.some(({ ours }) => ours?.schema === 'plugin')
    ? createProject('bench', { files: { 'src/tools.ts': PLUGIN_TOOLS } })
    : undefined;
  await project?.build();
  const appToken = await new SignJWT({ sub: 'ann', role: 'driver' })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime('2h')
    .sign(Buffer.from(APP_SECRET));
  return {
    token,
    appToken,
    profile: {
      jwks: { keys: [await exportJWK(publicKey)] },
      redisUrl: redis?.url,
      pluginTools: `${project?.root}/dist/tools.js`,
    },
    close: () => redis?.remove(),
  };
}
