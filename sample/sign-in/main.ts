import { NestFactory } from '@nestjs/core';
import helmet from 'helmet';
import { PORT, SignInModule } from './sign-in.module.js';

const app = await NestFactory.create(SignInModule);
app.use(helmet());
app.enableShutdownHooks();
await app.listen(PORT, '127.0.0.1');
console.log(`MCP endpoint: ${await app.getUrl()}/mcp`);
