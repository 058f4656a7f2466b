/** Node runs a timer longer than this at once. */
const longestTimer = 2 ** 31 - 1;

/** Calls `ring` when the clock reaches `at`, never before, however far off that is. Returns its canceller. */
export function setAlarm(at: number, ring: () => void): () => void {
  const arm = (): NodeJS.Timeout => setTimeout(check, Math.min(Math.max(at - Date.now(), 0), longestTimer));
  const check = (): void => {
    if (Date.now() >= at) ring();
    else timer = arm();
  };
  let timer = arm();
  return () => clearTimeout(timer);
}

/** Waits, and rejects with the signal's own reason when it aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return abortable(signal, (resolve) => setAlarm(Date.now() + milliseconds, () => resolve()));
}

/** Stops waiting for work that others share, without stopping the work. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  work.catch(() => {});
  return abortable(signal, (resolve, reject) => void work.then(resolve, reject));
}

/** A promise that rejects with the signal's own reason. `start` may return a function that cancels it. */
export async function abortable<T>(
  signal: AbortSignal | undefined,
  start: (resolve: (value: T) => void, reject: (reason: unknown) => void) => (() => void) | undefined,
): Promise<T> {
  signal?.throwIfAborted();
  let abort = (): void => {};
  try {
    return await new Promise<T>((resolve, reject) => {
      const cancel = start(resolve, reject);
      abort = () => {
        cancel?.();
        reject(signal?.reason);
      };
      signal?.addEventListener('abort', abort);
    });
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}
