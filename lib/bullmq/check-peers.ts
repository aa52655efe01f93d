import { checkPeer } from '../utils/peers.js';

checkPeer('bullmq', 'bullmq');
checkPeer('bullmq', 'ioredis');
