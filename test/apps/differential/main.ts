import { NestFactory } from '@nestjs/core';
import { AppModule, effects, trace } from './app.js';

async function bootstrap() {
  const { PLATFORM } = process.env;
  const platform = await import(`@nestjs/platform-${PLATFORM}`);
  const Adapter = platform.ExpressAdapter ?? platform.FastifyAdapter ?? platform.NodeAdapter;
  const app = await NestFactory.create(AppModule, new Adapter(), { logger: false });
  const adapter = app.getHttpAdapter();
  const isShutOut = (request) => request.url.startsWith('/api/admin') && request.headers['x-user'] !== 'ann';
  app.setGlobalPrefix('api');
  app.use((request, _response, next) => trace.run(request.headers['x-lang'], next));
  if (PLATFORM === 'fastify')
    adapter
      .getInstance()
      .addHook('onRequest', async (request, reply) =>
        isShutOut(request) ? reply.code(403).send('Admins only') : undefined,
      );
  else
    app.use((request, response, next) =>
      isShutOut(request) ? response.writeHead(403).end('Admins only') : next(),
    );
  adapter.get('/effects', (_request, response) => adapter.reply(response, effects.splice(0), 200));
  adapter.get('/api/users/raw', (_request, response) =>
    adapter.reply(response, { n: effects.push('handler raw') }, 200),
  );
  await app.listen(0, '127.0.0.1');
  console.log(`${await app.getUrl()} `);
}
void bootstrap();
