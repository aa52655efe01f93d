// An app as teams have it: passport-jwt, a roles guard, a ValidationPipe and a serializer, all global.
// The same method is served over REST alone, as one of our tools, or as a tool of @rekog/mcp-nest.
import {
  Body,
  ClassSerializerInterceptor,
  Controller,
  HttpCode,
  Post,
  SetMetadata,
  ValidationPipe,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { AuthGuard } from '@nestjs/passport';
import { Exclude } from 'class-transformer';
import passport from 'passport';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { APP_SECRET, DESCRIPTION, profile, work } from '../workload.js';
import { searchDto } from './dtos.js';
import { createApp, createModule, method } from './nest-app.js';
import { ready } from './probe.js';

passport.use(
  new Strategy(
    { jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: APP_SECRET },
    ({ sub, role }, done) => done(null, { id: sub, role }),
  ),
);

class Car {
  constructor(id, label) {
    Object.assign(this, { id, label, seats: 4, cost: 19 });
  }
}
Exclude()(Car.prototype, 'cost');
const search = (args) => ({
  cars: Array.from({ length: profile.rows ?? 1 }, (_, id) => new Car(id, work.search(args))),
});

const reflector = new Reflector();
const rolesGuard = (requestOf) => ({
  canActivate(context) {
    const role = reflector.get('role', context.getHandler());
    return !role || requestOf(context).user.role === role;
  },
});

class Cars {}
const add = (decorators, parameter) =>
  method(Cars, 'search', [...decorators, SetMetadata('role', 'driver')], [parameter], (args) => search(args));
const route = [Post('search'), HttpCode(200)];

async function start(
  metadata,
  guards = [new (AuthGuard('jwt'))(), rolesGuard((context) => context.switchToHttp().getRequest())],
) {
  const app = await createApp(createModule(Cars, metadata));
  return app
    .useGlobalGuards(...guards)
    .useGlobalPipes(new ValidationPipe({ whitelist: true, transform: true }))
    .useGlobalInterceptors(new ClassSerializerInterceptor(reflector));
}

const CONTENDERS = {
  rest() {
    add(route, [searchDto(), Body()]);
    Controller('cars')(Cars);
    return start({ controllers: [Cars] });
  },

  async ours() {
    const { McpModule, Tool, ToolArgs } = await import('../../dist/esm/index.js');
    const imports = [McpModule.forRoot({ maxSessions: 0 })];
    add(
      [...(profile.isRoute ? route : []), Tool({ description: DESCRIPTION })],
      [searchDto(), profile.isRoute ? Body() : ToolArgs()],
    );
    if (profile.isRoute) Controller('cars')(Cars);
    return start({ imports, [profile.isRoute ? 'controllers' : 'providers']: [Cars] });
  },

  // Its calls are not HTTP requests to Nest, so passport runs as middleware, and Zod validates.
  async rekog() {
    const { McpController, McpStrategy, StreamableHttpTransport, Tool } = await import('@rekog/mcp-nest');
    const [{ Payload }, { plainTools }] = [
      await import('@nestjs/microservices'),
      await import('../zod-tools.js'),
    ];
    add(
      [Tool({ name: 'search', description: DESCRIPTION, parameters: plainTools[0].input })],
      [Object, Payload()],
    );
    McpController()(Cars);
    const app = await start({ controllers: [Cars] }, [
      rolesGuard((context) => context.switchToRpc().getContext().getRawRequest()),
    ]);
    const transports = [new StreamableHttpTransport({ statefulMode: true, enableJsonResponse: true })];
    const strategy = new McpStrategy({ name: 'bench', version: '1', transports, logging: false });
    app.use(passport.authenticate('jwt', { session: false }));
    strategy.setHttpAdapter(app.getHttpAdapter());
    app.connectMicroservice({ strategy }, { inheritAppConfig: true });
    return app.startAllMicroservices();
  },
};

ready(await (await CONTENDERS[profile.contender]()).listen(0, '127.0.0.1'));
