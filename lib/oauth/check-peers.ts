import { checkPeer } from '../utils/peers.js';

checkPeer('oauth', 'oidc-provider');
