import './check-peers.js';

export { RedisMcpStore, type RedisMcpStoreOptions } from './redis.store.js';
