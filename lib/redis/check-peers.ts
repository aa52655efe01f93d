import { checkPeer } from '../utils/peers.js';

checkPeer('redis', 'ioredis');
