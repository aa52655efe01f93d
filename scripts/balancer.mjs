import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../.build/test/support/ports.js';

/** A real nginx, round robin and without affinity, set up as docs/deployment.md says. */
export async function startBalancer(ports) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), 'nginx-'));
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${folder}/${kind};`,
  );
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid ${folder}/pid; error_log ${folder}/errors;
events {}
http {
  access_log off; ${temporary.join(' ')}
  upstream mcp { ${ports.map((upstream) => `server 127.0.0.1:${upstream} max_fails=0;`).join(' ')} }
  server {
    listen 127.0.0.1:${port};
    proxy_http_version 1.1;
    proxy_set_header Host $http_host;
    client_max_body_size 8m;
    location / {
      proxy_pass http://mcp;
      proxy_intercept_errors on;
      error_page 503 = @elsewhere;
    }
    location @elsewhere {
      proxy_pass http://mcp;
      proxy_next_upstream http_503 non_idempotent;
    }
  }
}`,
  );
  const child = spawn('nginx', ['-p', folder, '-e', 'stderr', '-c', 'nginx.conf'], {
    stdio: 'inherit',
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  const exited = once(child, 'exit');
  const url = `http://127.0.0.1:${port}/mcp`;
  while (!(await fetch(url).catch(() => undefined))) {
    if (await Promise.race([exited, sleep(50)])) throw new Error('nginx exited');
  }
  return { port, url, stop: () => (child.kill(), exited.then(() => rmSync(folder, { recursive: true }))) };
}
