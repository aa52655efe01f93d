import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Module, Post, UnauthorizedException } from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { SkipThrottle, Throttle, ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { Elicitation, McpModule, Tool } from 'nest-mcp-server';

const Once = () => Throttle({ default: { limit: 1, ttl: 60_000 } });
const ask = async (elicitation) => (await elicitation.form({ key: 'ok', message: 'Sure?' })).action;

@Controller()
class Tools {
  constructor(private readonly elicitation: Elicitation) {}

  @Tool() @SkipThrottle() free() {
    return 'ok';
  }
  @Tool() @SkipThrottle() @Post('free') freeRoute() {
    return 'ok';
  }
  @Tool() @Once() ask() {
    return ask(this.elicitation);
  }
  @Tool() @Once() @Post('ask') askRoute() {
    return ask(this.elicitation);
  }
  @Tool({ annotations: { readOnlyHint: true } }) @Once() read() {
    return ask(this.elicitation);
  }
  @Tool({ task: 'required' }) @Once() slow() {
    return sleep(60_000, 'done', { ref: false });
  }
}

const signIn = {
  canActivate(context) {
    const request = context.switchToHttp().getRequest();
    if (request.headers['x-revoked']) throw new UnauthorizedException();
    return !!(request.user = { id: request.headers['x-user'] });
  },
};

@Module({
  imports: [
    ThrottlerModule.forRoot({
      throttlers: [{ limit: 3, ttl: 60_000 }],
      getTracker: (request) => request.headers['x-user'],
    }),
    McpModule.forRoot(),
  ],
  controllers: [Tools],
  providers: [
    { provide: APP_GUARD, useClass: ThrottlerGuard },
    { provide: APP_GUARD, useValue: signIn },
  ],
})
class AppModule {}

const app = await NestFactory.create(AppModule, { logger: false });
await app.listen(0, '127.0.0.1');
console.log(`${await app.getUrl()}/mcp `);
