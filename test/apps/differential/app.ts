// Every kind of enhancer and middleware. Each writes what it did into `effects`, and none knows of MCP.
import { AsyncLocalStorage } from 'node:async_hooks';
import {
  Body,
  Catch,
  ClassSerializerInterceptor,
  Controller,
  createParamDecorator,
  DefaultValuePipe,
  Delete,
  Get,
  Header,
  Headers,
  HttpCode,
  Inject,
  Injectable,
  Ip,
  Module,
  NotFoundException,
  Param,
  ParseIntPipe,
  Patch,
  Post,
  Put,
  Query,
  Redirect,
  Res,
  Scope,
  SetMetadata,
  StreamableFile,
  UnauthorizedException,
  UseFilters,
  UseGuards,
  UseInterceptors,
  ValidationPipe,
} from '@nestjs/common';
import { APP_GUARD, APP_INTERCEPTOR, APP_PIPE, HttpAdapterHost, Reflector, REQUEST } from '@nestjs/core';
import { Exclude, Transform, Type } from 'class-transformer';
import { IsBoolean, IsInt, IsOptional, IsString, Max, MaxLength, ValidateNested } from 'class-validator';
import { McpModule, McpProperty, Tool } from 'nest-mcp-server';
import { map } from 'rxjs';

export const effects: string[] = [];
export const trace = new AsyncLocalStorage<string>();

const ROLES = { ann: 'admin', bob: 'editor', cy: 'viewer' };
const requestOf = (context) => context.switchToHttp().getRequest();
const Role = (...roles) => SetMetadata('roles', roles);
const User = createParamDecorator((_data, context) => requestOf(context).user.id);

class AuthGuard {
  async canActivate(context) {
    if (context.getType() !== 'http') return true;
    const id = requestOf(context).headers['x-user'];
    effects.push(`lookup ${id}`);
    if (!ROLES[id]) throw new UnauthorizedException('Who are you?');
    return !!(requestOf(context).user = { id, role: ROLES[id] });
  }
}

@Injectable({ scope: process.env.SCOPED ? Scope.REQUEST : Scope.DEFAULT })
class RoleGuard {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context) {
    if (context.getType() !== 'http') return true;
    effects.push(`role ${context.getHandler().name}`);
    return this.reflector.get('roles', context.getHandler())?.includes(requestOf(context).user.role) ?? true;
  }
}

@Injectable({ scope: Scope.REQUEST })
class OwnerGuard {
  constructor(@Inject(REQUEST) private readonly request) {}

  canActivate() {
    effects.push(`owner ${this.request.params.owner}`);
    return this.request.params.owner === this.request.user.id;
  }
}

class Audit {
  intercept(context, next) {
    effects.push(`audit ${context.getHandler().name} ${trace.getStore()}`);
    return next.handle();
  }
}

const forceOwner = {
  intercept: (context, next) => (
    (requestOf(context).body.ownerId = requestOf(context).user.id),
    next.handle()
  ),
};
const redact = {
  intercept: (context, next) =>
    context.getType() === 'http'
      ? next.handle().pipe(map((value: object) => ({ ...value, ssn: undefined })))
      : next.handle(),
};
const hideDeleted = { transform: (query) => Object.assign(query, { includeDeleted: false }) };

class Locked extends Error {}

@Catch(Locked)
class LockedFilter {
  constructor(private readonly host: HttpAdapterHost) {}

  catch(error, context) {
    effects.push('filter');
    this.host.httpAdapter.reply(
      context.switchToHttp().getResponse(),
      { message: `Locked: ${error.message}` },
      423,
    );
  }
}

class Where {
  @IsString() city: string;
}

class ListDto {
  @IsOptional() @Type(() => Number) @IsInt() @Max(50) limit?: number;
  @IsOptional() @IsString() text?: string;
  @IsOptional() @Transform(({ value }) => value === 'true') @IsBoolean() includeDeleted?: boolean;
  @IsOptional() @Transform(({ value }) => value.split(',')) @IsString({ each: true }) tags?: string[];
  @IsOptional()
  @Transform(({ value }) => Object.assign(new Where(), JSON.parse(value)))
  @ValidateNested()
  where?: Where;
}

class NoteDto {
  @MaxLength(8) @Transform(({ value }) => `${value}!`) title: string;
  @IsOptional() @IsString() ownerId?: string;
  @IsOptional() @IsString() @McpProperty({ nullable: true }) assignee?: string;
}

class TagDto {
  @IsString() id: string;
  @IsString() name: string;
}

class Account {
  @Exclude() password = 'secret';
  constructor(readonly id: string) {}
}

function did(handler: string, value: object) {
  effects.push(`handler ${handler} ${JSON.stringify(value)}`);
  return value;
}

@Controller('users')
class Users {
  @Get('export') exportAll() {
    return did('exportAll', { everyone: true });
  }
  @Delete('all') removeAll() {
    return did('removeAll', {});
  }
  @Get() list() {
    return did('list', []);
  }

  @Tool() @Get(':id') @UseInterceptors(redact) user(
    @Param('id') id: string,
    @Ip() ip: string,
    @Headers('x-lang') lang: string,
  ) {
    if (id === 'nobody') throw new NotFoundException(`No user ${id}`);
    return did('user', { id, ip, lang, ssn: '123', account: new Account(id) });
  }

  @Tool() @Delete(':id') @Role('admin') @HttpCode(204) removeUser(@Param('id') id: string) {
    did('removeUser', { id });
  }
}

@Controller('notes/:owner')
@UseGuards(OwnerGuard)
@UseFilters(LockedFilter)
class Notes {
  @Tool() @Get() notes(
    @Query(hideDeleted) query: ListDto,
    @Query('page', new DefaultValuePipe(1), ParseIntPipe) page: number,
  ) {
    return did('notes', { ...query, page });
  }

  @Tool() @Post() @Role('admin', 'editor') @UseInterceptors(forceOwner) addNote(
    @Body() note: NoteDto,
    @User() by,
  ) {
    return did('addNote', { ...note, by });
  }

  @Tool() @Patch(':id') changeNote(@Param('id', ParseIntPipe) id: number, @Body() note: NoteDto) {
    if (id % 5 === 0) throw new Locked(String(id));
    if (id % 7 === 0) throw new Error('password=hunter2');
    return did('changeNote', { id, ...note });
  }
}

@Controller()
class Others {
  @Tool() @Put('tags/:id') putTag(@Param('id') id: string, @Body() tag: TagDto) {
    return did('putTag', { path: id, ...tag });
  }
  @Tool() @Post('redeem') redeem(@Body() body: { code: string }) {
    return did('redeem', body);
  }
  @Tool() @Get('admin/stats') stats() {
    return did('stats', { users: 3 });
  }
  @Tool() @Get('billing') billing() {
    return did('billing', { due: 5 });
  }
  @Tool() @Get('docs') @Redirect('https://example.com/docs') docs() {}

  @Tool() @Get('manual') manual(@Res() response) {
    response.status(202).send(did('manual', { by: 'hand' }));
  }

  @Tool() @Get('logo') @Header('Content-Type', 'image/png') logo() {
    return new StreamableFile(Buffer.alloc(200_000, 7));
  }
}

@Module({
  imports: [McpModule.forRoot()],
  controllers: [Users, Notes, Others],
  providers: [
    { provide: APP_GUARD, useClass: AuthGuard },
    { provide: APP_GUARD, useClass: RoleGuard },
    { provide: APP_INTERCEPTOR, useClass: Audit },
    { provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor },
    { provide: APP_PIPE, useValue: new ValidationPipe({ transform: true, whitelist: true }) },
  ],
})
export class AppModule {
  configure(consumer) {
    consumer
      .apply((request, _response, next) => {
        effects.push('billing middleware');
        next(request.headers['x-user'] === 'bob' ? new UnauthorizedException('Sign in again') : undefined);
      })
      .forRoutes('billing');
  }
}
