// One tool for each kind of schema that the module generates.
import { Body, Controller, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ApiProperty } from '@nestjs/swagger';
import { IsDate, IsEmail, IsEnum, IsOptional } from 'class-validator';
import { McpModule, McpProperty, Tool } from 'nest-mcp-server';
import { z } from 'zod';

enum Level {
  Low,
  High,
}

class Folder {
  @IsEmail() owner: string;
  @IsEnum(Level) level: Level;
  @IsOptional() @IsDate() @McpProperty({ nullable: true }) due: Date | null;
  @McpProperty({ type: () => [Folder] }) children: Folder[];
  @McpProperty({ type: Object }) labels: object;
  @ApiProperty({ oneOf: [{ type: 'string' }, { type: 'number' }] }) key: string | number;
}

class Loose {
  @IsOptional() anything: unknown;
  @IsOptional() list: unknown[];
}

const Everything = z.object({
  at: z.tuple([z.number(), z.string()]),
  data: z.unknown(),
  list: z.array(z.any()),
  map: z.record(z.string(), z.unknown()),
  note: z.string().nullable(),
  shape: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('dot') }),
    z.object({ kind: z.literal('line'), length: z.int() }),
  ]),
});

@Controller()
class Tools {
  @Tool({ inputSchema: Folder, outputSchema: Folder }) dto() {}
  @Tool({ inputSchema: Everything, outputSchema: Everything }) zod() {}
  @Tool() none() {}
  @Tool() @Post('loose') loose(@Body() _body: Loose) {}
  @Tool() @Post('untyped') untyped(@Body() _body: unknown) {}
}

@Module({ imports: [McpModule.forRoot()], controllers: [Tools] })
class PortableModule {}

const app = await NestFactory.create(PortableModule, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
console.log(`${await app.getUrl()}/mcp`);
