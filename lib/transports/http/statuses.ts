import type { Reply } from '../../core/reply.js';

export const STATUSES: Readonly<Record<Reply['outcome'], number>> = {
  answered: 200,
  accepted: 202,
  ended: 204,
  malformed: 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  'wrong-method': 405,
  unacceptable: 406,
  'too-large': 413,
  'wrong-type': 415,
  unavailable: 503,
};
