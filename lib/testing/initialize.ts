import type { INestApplication, INestApplicationContext } from '@nestjs/common';
import { findHttpApp } from '../mcp-core.module.js';

type TestingModule = INestApplicationContext & { createNestApplication?(): INestApplication };

const httpApps = new WeakMap<object, INestApplication>();

/** Route tools need the HTTP app, so a testing module that has any gets one. It does not listen. */
export async function initialize(app: TestingModule): Promise<void> {
  const httpApp = findHttpApp(app);
  if (!app.createNestApplication || !httpApp.hasRouteTools) return void (await app.init());
  if (httpApp.servesRoutes) return;
  if (!httpApps.has(app)) httpApps.set(app, app.createNestApplication());
  await httpApps.get(app)!.init();
}
