import { randomBytes } from 'node:crypto';
import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { JwtModule, JwtService } from '@nestjs/jwt';
import { McpModule } from 'nest-mcp-server';
import { McpOAuthModule } from 'nest-mcp-server/oauth';
import { BookingModule } from '../booking/booking.module.js';
import { AccountController } from './account.controller.js';
import { JwtGuard } from './jwt.guard.js';
import { LoginController, userInCookie } from './login.controller.js';

export const PORT: number = Number(process.env.PORT ?? 3000);
/** A real app reads its secrets from its configuration, so that a restart signs nobody out. */
const newSecret = (): string => randomBytes(32).toString('base64');

/** The same cars, in an app that has its own login and its own JWTs. */
@Module({
  imports: [
    JwtModule.register({ global: true, secret: newSecret(), signOptions: { expiresIn: '1h' } }),
    McpModule.forRoot({ serverName: 'car-booking', title: 'Car booking' }),
    McpOAuthModule.forRootAsync({
      inject: [JwtService],
      useFactory: (jwt: JwtService) => ({
        resource: `http://127.0.0.1:${PORT}/mcp`,
        secret: newSecret(),
        scopes: { mcp: 'Find and book cars for you' },
        login: { url: '/login', authenticate: (request) => userInCookie(request, jwt) },
        credentials: ({ subject }) => ({ authorization: `Bearer ${jwt.sign({ sub: subject })}` }),
      }),
    }),
    BookingModule,
  ],
  controllers: [LoginController, AccountController],
  providers: [{ provide: APP_GUARD, useClass: JwtGuard }],
})
export class SignInModule {}
