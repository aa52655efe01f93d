import { checkPeer } from '../utils/peers.js';

checkPeer('plugin', 'typescript');
