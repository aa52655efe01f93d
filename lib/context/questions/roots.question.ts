import type { Root } from '../../protocol/wire-types.js';
import type { Call } from '../call.js';
import { plainQuestion, type Question } from './question.js';

export function rootsQuestion(call: Call): Question<Root[]> {
  return plainQuestion(call, { method: 'roots/list', params: {} }, 'roots', ({ roots }) => roots as Root[]);
}
