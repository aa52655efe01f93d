import { FastifyAdapter } from '@nestjs/platform-fastify';
import { NodeAdapter } from '@nestjs/platform-node';

export const ADAPTERS = [
  ['Express', undefined],
  ['Fastify', () => new FastifyAdapter()],
  ['platform-node', () => new NodeAdapter()],
] as const;
