// What an ordinary app has before it hears of MCP. Nothing in this file knows of it.
import {
  Catch,
  createParamDecorator,
  HttpException,
  Inject,
  Injectable,
  RequestTimeoutException,
  Scope,
  SetMetadata,
} from '@nestjs/common';
import { Reflector, REQUEST } from '@nestjs/core';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { map, throwError, timeout } from 'rxjs';

export const Public = () => SetMetadata('public', true);
export const Roles = (...roles: string[]) => SetMetadata('roles', roles);
export const NoTimeout = () => SetMetadata('no-timeout', true);
export const CurrentUser = createParamDecorator((_data, context) => context.switchToHttp().getRequest().user);

const metadata = (context, key) =>
  new Reflector().getAllAndOverride(key, [context.getHandler(), context.getClass()]);

@Injectable()
export class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: process.env.JWT_SECRET });
  }

  validate({ sub, roles }) {
    return { userId: sub, roles };
  }
}

@Injectable()
export class JwtGuard extends AuthGuard('jwt') {
  canActivate(context) {
    return metadata(context, 'public') || super.canActivate(context);
  }
}

@Injectable()
export class RolesGuard {
  canActivate(context) {
    return (
      metadata(context, 'roles')?.some((role) =>
        context.switchToHttp().getRequest().user.roles.includes(role),
      ) ?? true
    );
  }
}

@Injectable({ scope: Scope.REQUEST })
export class Tenant {
  constructor(@Inject(REQUEST) private readonly request) {}

  get name() {
    return this.request.headers['x-tenant'] ?? 'free';
  }
}

@Injectable({ scope: Scope.REQUEST })
export class PlanGuard {
  constructor(private readonly tenant: Tenant) {}

  canActivate(context) {
    return !metadata(context, 'paid') || this.tenant.name !== 'free';
  }
}

@Injectable()
export class EnvelopeInterceptor {
  intercept(context, next) {
    return next.handle().pipe(
      map((data) => {
        context.switchToHttp().getResponse().header('X-Served-By', 'reference');
        return { data };
      }),
    );
  }
}

@Injectable()
export class TimeoutInterceptor {
  intercept(context, next) {
    if (metadata(context, 'no-timeout')) return next.handle();
    return next
      .handle()
      .pipe(timeout({ first: 1000, with: () => throwError(() => new RequestTimeoutException()) }));
  }
}

export class OutOfStockError extends Error {}

@Catch(OutOfStockError)
export class DomainFilter {
  catch(error, host) {
    host
      .switchToHttp()
      .getResponse()
      .status(409)
      .send({ message: `Out of stock: ${error.message}` });
  }
}

@Catch()
export class CatchAllFilter {
  catch(error, host) {
    const status = error instanceof HttpException ? error.getStatus() : 500;
    const message =
      error instanceof HttpException ? (error.getResponse().message ?? error.message) : error.message;
    host
      .switchToHttp()
      .getResponse()
      .status(status)
      .send({ status, message, path: host.switchToHttp().getRequest().url });
  }
}
