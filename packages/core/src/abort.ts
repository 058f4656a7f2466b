/** One signal, or several of which any one aborts. */
export type Signals = AbortSignal | undefined | readonly (AbortSignal | undefined)[];

type Listener = (reason: unknown) => void;

// Thousands may wait on one signal. An EventTarget warns past ten listeners, and searches them all to add one.
const listenersBySignal = new WeakMap<AbortSignal, Set<Listener>>();

/**
 * Calls `listener` with the reason of a signal that aborts from now on. Returns a function that stops listening. As
 * on an EventTarget, a function that is added twice listens once.
 */
export function onAbort(signals: Signals, listener: Listener): () => void {
  for (const signal of listOf(signals)) addListener(signal, listener);
  return () => {
    for (const signal of listOf(signals)) removeListener(signal, listener);
  };
}

/** A promise that rejects with the signal's own reason. `start` may return a function that cancels it. */
export async function abortable<T>(
  signals: Signals,
  start: (resolve: (value: T) => void, reject: (reason: unknown) => void) => (() => void) | undefined,
): Promise<T> {
  for (const signal of listOf(signals)) signal.throwIfAborted();
  let stopListening = (): void => {};
  try {
    return await new Promise<T>((resolve, reject) => {
      const cancel = start(resolve, reject);
      stopListening = onAbort(signals, (reason) => {
        cancel?.();
        reject(reason);
      });
    });
  } finally {
    stopListening();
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

function addListener(signal: AbortSignal, listener: Listener): void {
  const listeners = listenersBySignal.get(signal) ?? new Set();
  if (listeners.size === 0) signal.addEventListener('abort', dispatch);
  listenersBySignal.set(signal, listeners.add(listener));
}

function removeListener(signal: AbortSignal, listener: Listener): void {
  const listeners = listenersBySignal.get(signal);
  if (!listeners?.delete(listener) || listeners.size > 0) return;
  signal.removeEventListener('abort', dispatch);
  listenersBySignal.delete(signal);
}

function dispatch(this: AbortSignal): void {
  for (const listener of listenersBySignal.get(this) ?? []) listener(this.reason);
}
