export { RedisMcpStore, type RedisMcpStoreOptions } from './redis.store.js';
