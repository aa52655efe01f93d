import './check-peers.js';

export { ReadonlyVisitor } from './metadata-visitor.js';
export { before } from './transformer.js';
export { factory, name, version } from './ts-jest.js';
export { mcpVitePlugin } from './vite.js';
