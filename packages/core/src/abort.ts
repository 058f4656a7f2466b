/** One signal, or several of which any one aborts. */
export type Signals = AbortSignal | undefined | readonly (AbortSignal | undefined)[];

interface Audience {
  readonly listeners: Set<() => void>;
  readonly tell: () => void;
}

// Thousands may wait on one signal. An EventTarget warns past ten listeners, and searches them all to add one.
const audiences = new WeakMap<AbortSignal, Audience>();

/** Calls `listener` with the reason of a signal that aborts from now on. Returns the way to stop listening. */
export function onAbort(signals: Signals, listener: (reason: unknown) => void): () => void {
  const leaves = listOf(signals).map((signal) => join(signal, () => listener(signal.reason)));
  return () => leaves.forEach((leave) => leave());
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

function join(signal: AbortSignal, listener: () => void): () => void {
  const { listeners, tell } = audiences.get(signal) ?? gather(signal);
  listeners.add(listener);
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    signal.removeEventListener('abort', tell);
    audiences.delete(signal);
  };
}

function gather(signal: AbortSignal): Audience {
  const listeners = new Set<() => void>();
  const audience = { listeners, tell: () => listeners.forEach((listener) => listener()) };
  signal.addEventListener('abort', audience.tell);
  audiences.set(signal, audience);
  return audience;
}
