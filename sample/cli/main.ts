import { Module } from '@nestjs/common';
import { McpCommandFactory } from 'nest-mcp-server/cli';
import { Fleet } from '../booking/fleet.service.js';
import { FleetCommand } from './fleet.command.js';

@Module({ providers: [Fleet, ...FleetCommand.registerWithSubCommands()] })
class CliModule {}

await McpCommandFactory.run(CliModule, { cliName: 'fleet-admin', version: '1.0.0' });
