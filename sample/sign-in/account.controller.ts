import { Controller, Get, Req } from '@nestjs/common';
import { Tool } from 'nest-mcp-server';
import type { UserRequest } from './jwt.guard.js';

@Controller('account')
export class AccountController {
  /** Say who is signed in. */
  @Tool()
  @Get()
  whoAmI(@Req() request: UserRequest): UserRequest['user'] {
    return request.user;
  }
}
