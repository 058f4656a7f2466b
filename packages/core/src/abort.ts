/** One signal, or several of which any one aborts. */
export type Signals = AbortSignal | undefined | readonly (AbortSignal | undefined)[];

type Listener = (reason: unknown) => void;

// Thousands may wait on one signal. An EventTarget warns past ten listeners, and searches them all to add one.
const audiences = new WeakMap<AbortSignal, Set<Listener>>();

/**
 * Calls `listener` with the reason of a signal that aborts from now on. Returns the way to stop listening.
 * As on an EventTarget, a function that is added twice listens once.
 */
export function onAbort(signals: Signals, listener: Listener): () => void {
  for (const signal of listOf(signals)) join(signal, listener);
  return () => {
    for (const signal of listOf(signals)) part(signal, listener);
  };
}

/** A promise that rejects with the signal's own reason. `start` may return a function that cancels it. */
export async function abortable<T>(
  signals: Signals,
  start: (resolve: (value: T) => void, reject: (reason: unknown) => void) => (() => void) | undefined,
): Promise<T> {
  for (const signal of listOf(signals)) signal.throwIfAborted();
  let leave = (): void => {};
  try {
    return await new Promise<T>((resolve, reject) => {
      const cancel = start(resolve, reject);
      leave = onAbort(signals, (reason) => {
        cancel?.();
        reject(reason);
      });
    });
  } finally {
    leave();
  }
}

/** Stops waiting for work that others share, without stopping the work. */
export function unlessAborted<T>(work: Promise<T>, signals: Signals): Promise<T> {
  if (signals === undefined) return work;
  work.catch(() => {});
  return abortable(signals, (resolve, reject) => void work.then(resolve, reject));
}

function listOf(signals: Signals): AbortSignal[] {
  if (signals === undefined) return [];
  return 'aborted' in signals ? [signals] : signals.filter((signal) => signal !== undefined);
}

function join(signal: AbortSignal, listener: Listener): void {
  const audience = audiences.get(signal) ?? new Set();
  if (audience.size === 0) signal.addEventListener('abort', tell);
  audiences.set(signal, audience.add(listener));
}

function part(signal: AbortSignal, listener: Listener): void {
  const audience = audiences.get(signal);
  if (!audience?.delete(listener) || audience.size > 0) return;
  signal.removeEventListener('abort', tell);
  audiences.delete(signal);
}

function tell(this: AbortSignal): void {
  for (const listener of audiences.get(this) ?? []) listener(this.reason);
}
