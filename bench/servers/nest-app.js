// What the contenders that run on Nest share. They are plain JavaScript, so decorators are applied by hand.
import { Inject, Injectable, Module, Scope } from '@nestjs/common';
import { APP_GUARD, NestFactory, REQUEST } from '@nestjs/core';
import { profile } from '../workload.js';

const ADAPTERS = {
  express: async () => new (await import('@nestjs/platform-express')).ExpressAdapter(),
  fastify: async () => new (await import('@nestjs/platform-fastify')).FastifyAdapter({ bodyLimit: 2 ** 23 }),
  node: async () => new (await import('@nestjs/platform-node')).NodeAdapter(),
};

/** Adds a method. Each parameter is a type, or a type and its decorator. */
export function method(Class, name, decorators, parameters, body) {
  const { prototype } = Class;
  Object.defineProperty(prototype, name, { value: body, configurable: true, writable: true });
  Reflect.defineMetadata(
    'design:paramtypes',
    parameters.map((parameter) => [parameter].flat()[0]),
    prototype,
    name,
  );
  parameters.forEach((parameter, index) => [parameter].flat()[1]?.(prototype, name, index));
  for (const decorate of decorators)
    decorate(prototype, name, Object.getOwnPropertyDescriptor(prototype, name));
}

class KeyGuard {
  canActivate(context) {
    return context.getHandler() !== undefined;
  }
}

export class Tenant {
  constructor(request) {
    this.request = request;
  }
}
Inject(REQUEST)(Tenant, undefined, 0);
Injectable({ scope: Scope.REQUEST })(Tenant);

/** `Host` is the class that does the work. In the `scoped` profile it depends on a request-scoped provider. */
export function createModule(Host, { providers = [], ...metadata }) {
  if (profile.scoped) Inject(Tenant)(Host.prototype, 'tenant');
  class AppModule {}
  const extras = [
    ...(profile.guarded ? [{ provide: APP_GUARD, useClass: KeyGuard }] : []),
    ...(profile.scoped ? [Tenant] : []),
  ];
  Module({ ...metadata, providers: [...providers, ...extras] })(AppModule);
  return AppModule;
}

export async function createApp(AppModule) {
  const app = await NestFactory.create(AppModule, await ADAPTERS[profile.adapter](), { logger: ['error'] });
  if (profile.adapter !== 'fastify') app.useBodyParser('json', { limit: '8mb' });
  return app;
}
