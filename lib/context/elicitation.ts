import type { JsonObject } from '../protocol/json.js';
import { ClientAsker } from './client-asker.js';
import type { FormAnswer, FormOptions, UrlAnswer, UrlOptions } from './question-types.js';
import { formQuestion, urlQuestion } from './questions.js';

/** Asks the user. Under replay, what comes before the `await` runs again in each round. */
export class Elicitation extends ClientAsker {
  /** Shows a form. An answer that is not valid is sent back to the user to correct. */
  form<Value = JsonObject>(options: FormOptions<Value>): Promise<FormAnswer<Value>> {
    return this.ask(options.key, (call) => formQuestion(call, options));
  }

  /** Sends the user to a page, for what must not pass through the client: secrets, payments, sign-ins. */
  url(options: UrlOptions): Promise<UrlAnswer> {
    return this.ask(options.key, (call) => urlQuestion(call, options));
  }

  isFormModeSupported(): boolean {
    return this.supports('elicitation');
  }

  isUrlModeSupported(): boolean {
    return this.supports('elicitation.url');
  }
}
