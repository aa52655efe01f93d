import { Controller, Delete, Module, Param } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { McpModule, serveStdio, Tool } from 'nest-mcp-server';

@Controller('users')
class Users {
  @Tool() @Delete(':id') remove(@Param('id') id: string) {
    return `removed ${id}`;
  }
}

@Module({ controllers: [Users] })
class UsersModule {}

@Module({ imports: [McpModule.forRoot(), UsersModule] })
class AppModule {}

const keepRoot = { canActivate: (context) => context.switchToHttp().getRequest().url !== '/api/users/root' };
const setup = (app) => app.setGlobalPrefix('api').useGlobalGuards(keepRoot);

await serveStdio(
  AppModule,
  { plain: {}, express: { setup }, fastify: { setup, adapter: new FastifyAdapter() } }[process.argv[2]],
);
