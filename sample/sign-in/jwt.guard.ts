import type { IncomingMessage } from 'node:http';
import { type CanActivate, type ExecutionContext, Injectable, UnauthorizedException } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { JwtService } from '@nestjs/jwt';

export const Public = Reflector.createDecorator<void, true>({ transform: () => true });

export type UserRequest = IncomingMessage & { user?: { id: string } };

/** The app's ordinary guard. It knows nothing of MCP or OAuth. */
@Injectable()
export class JwtGuard implements CanActivate {
  constructor(
    private readonly jwt: JwtService,
    private readonly reflector: Reflector,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    if (this.reflector.get(Public, context.getClass())) return true;
    const request = context.switchToHttp().getRequest<UserRequest>();
    const token = request.headers.authorization?.replace('Bearer ', '') ?? '';
    const { sub } = await this.jwt
      .verifyAsync<{ sub: string }>(token)
      .catch(() => Promise.reject(new UnauthorizedException()));
    request.user = { id: sub };
    return true;
  }
}
