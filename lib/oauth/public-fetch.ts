import { logger } from '../utils/logging.js';

const UNPROTECTED =
  "A client's metadata document or keys were not fetched. Node's global dispatcher has been replaced, as by NODE_USE_ENV_PROXY, so private addresses cannot be kept out. Give McpOAuthModule a fetch that reaches public addresses only.";

/** Strangers choose these URLs. Where `oidc-provider` cannot make its checking dispatcher, it would fetch them unchecked. */
export function createPublicFetch(): (url: string, init: RequestInit) => Promise<Response> {
  let isReported = false;
  return async (url, init) => {
    if (init.dispatcher) return fetch(url, init);
    if (!isReported) logger.error(UNPROTECTED);
    isReported = true;
    throw new Error(UNPROTECTED);
  };
}
