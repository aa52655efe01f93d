// The interactive tools, as the peers built on the official SDK write them.
import { ANSWER_SCHEMA, QUESTIONS, text } from '../workload.js';

export async function askInSession(elicit) {
  const words = [];
  for (const message of QUESTIONS)
    words.push((await elicit({ message, requestedSchema: ANSWER_SCHEMA })).content.word);
  return text(words.join('+'));
}
