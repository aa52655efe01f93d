import { checkPeer } from '../utils/peers.js';

checkPeer('cli', 'nest-commander');
