import { checkPeer } from '../utils/peers.js';

checkPeer('otel', '@opentelemetry/api');
