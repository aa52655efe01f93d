import { setTimeout as sleep } from 'node:timers/promises';
import {
  Body,
  Controller,
  Get,
  Injectable,
  Param,
  ParseIntPipe,
  Post,
  Query,
  SetMetadata,
  UseGuards,
} from '@nestjs/common';
import { Throttle } from '@nestjs/throttler';
import { Exclude, Transform } from 'class-transformer';
import { IsInt, IsString, Min } from 'class-validator';
import {
  Complete,
  Content,
  Elicitation,
  McpNotifier,
  Progress,
  Prompt,
  PromptArg,
  Resource,
  Sampling,
  Tool,
  ToolArg,
  ToolArgs,
} from 'nest-mcp-server';
import { ClsService } from 'nestjs-cls';
import { CurrentUser, NoTimeout, OutOfStockError, Public, Roles, Tenant } from './plumbing.js';

class ItemDto {
  @IsString() @Transform(({ value }) => `${value}!`) name: string;
  @IsInt() @Min(1) count: number;
}

class NameDto {
  @IsString() name: string;
}

class Account {
  @Exclude() password = 'secret';
  constructor(readonly name: string) {}
}

@Injectable()
class OwnerGuard {
  canActivate(context) {
    const { params, user } = context.switchToHttp().getRequest();
    return params.owner === user.userId;
  }
}

@Controller('carts')
export class CartsController {
  @Get('health') @Public() health() {
    return 'ok';
  }

  @Tool()
  @Post(':owner/items')
  @UseGuards(OwnerGuard)
  addItem(@Param('owner') owner: string, @Query('shelf', ParseIntPipe) shelf: number, @Body() item: ItemDto) {
    if (item.name === 'unicorn!') throw new OutOfStockError('unicorn');
    return { owner, shelf, name: item.name, isDto: item instanceof ItemDto };
  }
}

/** Request-scoped only through its dependency. */
@Injectable()
export class TenantTools {
  constructor(private readonly tenant: Tenant) {}

  @Tool() @SetMetadata('paid', true) plan() {
    return this.tenant.name;
  }
}

@Injectable()
export class ShopTools {
  constructor(
    private readonly cls: ClsService,
    private readonly notifier: McpNotifier,
    private readonly progress: Progress,
  ) {}

  @Tool() async me(@CurrentUser() user) {
    await sleep(5);
    return { account: new Account(user.userId), trace: this.cls.get('trace') };
  }

  @Tool() @Public() free() {
    return 'free';
  }

  @Tool() @Roles('admin') wipe() {
    return 'wiped';
  }

  @Tool() @Throttle({ default: { limit: 2, ttl: 60_000 } }) scarce() {
    return 'served';
  }

  @Tool() item(@ToolArgs() item: ItemDto) {
    return Content.text(item.name);
  }

  @Tool() fail(@ToolArg('isKnown') isKnown: boolean) {
    throw isKnown ? new OutOfStockError('cars') : new Error('password=hunter2');
  }

  @Tool({ outputSchema: NameDto })
  @Tool({ outputSchema: NameDto, name: 'askSuspended', mrtrMode: 'continuation' })
  async ask(elicitation: Elicitation, sampling: Sampling) {
    const { content } = await elicitation.form({ message: 'Name?', schema: NameDto });
    this.progress.report(1, 2, 'asked');
    const { text } = await sampling.createMessage({ prompt: content.name, maxTokens: 5 });
    return new Account(text);
  }

  @Tool() @NoTimeout() async patient(elicitation: Elicitation) {
    return Content.text((await elicitation.form({ message: 'Ready?' })).action);
  }

  @Tool() async touch() {
    await this.notifier.resourceUpdated('shop://terms');
  }

  @Prompt() greet(@PromptArg('name') name: string) {
    return `Hello ${name}`;
  }

  @Complete({ prompt: 'greet', argument: 'name' }) names() {
    return ['Ann'];
  }

  @Resource({ uri: 'shop://terms' }) terms() {
    return 'Terms';
  }
}
