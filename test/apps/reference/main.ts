import { ClassSerializerInterceptor, Module, ValidationPipe, VersioningType } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, NestFactory } from '@nestjs/core';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import compression from 'compression';
import { McpModule } from 'nest-mcp-server';
import { ClsModule } from 'nestjs-cls';
import { CartsController, ShopTools, TenantTools } from './features.js';
import {
  CatchAllFilter,
  DomainFilter,
  EnvelopeInterceptor,
  JwtGuard,
  JwtStrategy,
  PlanGuard,
  RolesGuard,
  Tenant,
  TimeoutInterceptor,
} from './plumbing.js';

const globally = (provide, ...classes) => classes.map((useClass) => ({ provide, useClass }));

@Module({
  imports: [
    ClsModule.forRoot({
      global: true,
      middleware: { mount: true, setup: (cls, request) => cls.set('trace', request.headers['x-trace']) },
    }),
    ThrottlerModule.forRoot({
      throttlers: [{ limit: 1000, ttl: 60_000 }],
      getTracker: (request) => request.user?.userId ?? request.ip,
    }),
    McpModule.forRoot(),
  ],
  controllers: [CartsController],
  providers: [
    JwtStrategy,
    Tenant,
    ShopTools,
    TenantTools,
    ...globally(APP_GUARD, JwtGuard, RolesGuard, ThrottlerGuard, PlanGuard),
    ...globally(APP_INTERCEPTOR, EnvelopeInterceptor, TimeoutInterceptor, ClassSerializerInterceptor),
    ...globally(APP_FILTER, CatchAllFilter, DomainFilter),
  ],
})
class AppModule {}

async function bootstrap() {
  const platform = await import(`@nestjs/platform-${process.env.PLATFORM}`);
  const Adapter = platform.ExpressAdapter ?? platform.FastifyAdapter ?? platform.NodeAdapter;
  const app = await NestFactory.create(AppModule, new Adapter());
  app.setGlobalPrefix('api');
  app.enableVersioning({ type: VersioningType.URI, defaultVersion: '1' });
  app.enableCors({ exposedHeaders: ['X-Served-By'], allowedHeaders: ['Authorization'] });
  app.use(compression({ threshold: 0 }));
  app.useGlobalPipes(new ValidationPipe({ whitelist: true, transform: true }));
  app.enableShutdownHooks();
  await app.listen(0, '127.0.0.1');
  console.log(
    `Nest loaded as ${typeof require === 'undefined' ? 'ESM' : 'CommonJS'}: ${await app.getUrl()}/api`,
  );
}
void bootstrap();
