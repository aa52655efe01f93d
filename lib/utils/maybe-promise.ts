// Each layer of a call would add a promise or two, which together cost as much as the layers' own work.
// These chain like a promise, but go on at once where there is nothing to wait for.

/** A value, or a promise of it. */
export type MaybePromise<T> = T | Promise<T>;

export function isThenable<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | null | undefined)?.then === 'function';
}

class Failure {
  constructor(readonly error: unknown) {}

  // oxlint-disable-next-line no-thenable -- so that `await` throws the error
  then(_onValue: unknown, onError: (error: unknown) => void): void {
    onError(this.error);
  }
}

/** Like `Promise.reject`, for passing a caught error on: each `throw` walks the stack again. */
export function failure(error: unknown): MaybePromise<never> {
  return new Failure(error) as unknown as Promise<never>;
}

/** Like `value.then(next)`. */
export function after<T, Next>(
  value: T | PromiseLike<T>,
  next: (value: T) => MaybePromise<Next>,
): MaybePromise<Next> {
  if (!isThenable(value)) return next(value);
  return value instanceof Failure ? (value as unknown as Promise<never>) : Promise.resolve(value).then(next);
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
  if (!isThenable(value)) return onValue(value);
  return value instanceof Failure ? onError(value.error) : Promise.resolve(value).then(onValue, onError);
}

/** Whether there is something to wait for. */
export function isPending<T>(value: MaybePromise<T>): value is Promise<T> {
  return isThenable(value) && !(value instanceof Failure);
}

/** Like `work().catch(onError)`, where `work` may also throw. */
export function recover<T>(
  work: () => MaybePromise<T>,
  onError: (error: unknown) => MaybePromise<T>,
): MaybePromise<T> {
  return settle(work, (value) => value, onError);
}
