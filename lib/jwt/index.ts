import './check-peers.js';

export { JwtVerifier, type JwtVerifierOptions } from './jwt.verifier.js';
