// Each layer of a call would add a promise or two, which together cost as much as the layers' own work.
// These chain like a promise, but go on at once where there is nothing to wait for.

/** A value, or a promise of it. */
export type MaybePromise<T> = T | Promise<T>;

export function isThenable<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | null | undefined)?.then === 'function';
}

/** Like `value.then(next)`. */
export function after<T, Next>(
  value: T | PromiseLike<T>,
  next: (value: T) => MaybePromise<Next>,
): MaybePromise<Next> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}

/** Like `work().then(onValue, onError)`, where `work` may also throw. */
export function settle<T, Next>(
  work: () => MaybePromise<T>,
  onValue: (value: T) => MaybePromise<Next>,
  onError: (error: unknown) => MaybePromise<Next>,
): MaybePromise<Next> {
  let value: MaybePromise<T>;
  try {
    value = work();
  } catch (error) {
    return onError(error);
  }
  return isThenable(value) ? Promise.resolve(value).then(onValue, onError) : onValue(value);
}

/** Like `work().catch(onError)`, where `work` may also throw. */
export function recover<T>(
  work: () => MaybePromise<T>,
  onError: (error: unknown) => MaybePromise<T>,
): MaybePromise<T> {
  return settle(work, (value) => value, onError);
}
