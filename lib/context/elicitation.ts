import type { JsonObject } from '../utils/json.js';
import { ClientAsker } from './client-asker.js';
import { formQuestion } from './questions/form.question.js';
import type { FormAnswer, FormOptions, UrlAnswer, UrlOptions } from './questions/question-types.js';
import { urlQuestion } from './questions/url.question.js';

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

  /** Whether this client can be asked with `form`. If not, `form` fails the call. */
  isFormModeSupported(): boolean {
    return this.supports('elicitation');
  }

  /** Whether this client can be asked with `url`. If not, `url` fails the call. */
  isUrlModeSupported(): boolean {
    return this.supports('elicitation.url');
  }
}
