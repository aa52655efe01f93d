import { checkPeer } from '../utils/peers.js';

checkPeer('jwt', 'jose');
