import { serveStdio } from 'nest-mcp-server';
import { AppModule } from './app.module.js';

await serveStdio(AppModule);
