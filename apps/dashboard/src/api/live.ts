import { useEffect, useState } from 'preact/hooks';
import { RequestError } from './http.ts';

export interface Live<T> {
  /** The latest value, which stays through a failure. */
  readonly value?: T | undefined;
  /** A transient failure is being retried. */
  readonly failure?: RequestError | undefined;
}

type Source<T> = (signal: AbortSignal) => AsyncIterable<T> | Promise<T>;

/**
 * Subscribes to a source, and again whenever `key` changes. It disconnects while the tab is hidden, since all of
 * a site's tabs share six connections.
 */
export function useLive<T>(key: string, source: Source<T>): Live<T> {
  const [state, setState] = useState<Live<T> & { key?: string }>({});
  const isHidden = useEvent(document, 'visibilitychange', () => document.hidden);
  useEffect(() => {
    const abort = new AbortController();
    const update = (change: Live<T>): void => {
      if (!abort.signal.aborted) setState((old) => ({ ...(old.key === key && old), ...change, key }));
    };
    if (!isHidden) void follow(source, update, abort.signal);
    return () => abort.abort();
  }, [key, isHidden]);
  return state.key === key ? state : {};
}

async function follow<T>(
  source: Source<T>,
  update: (change: Live<T>) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted; failures++) {
    const [attempt, began] = [new AbortController(), Date.now()];
    try {
      const values = source(AbortSignal.any([signal, attempt.signal]));
      for await (const value of values instanceof Promise ? [await values] : values)
        update({ value, failure: undefined });
      return;
    } catch (thrown) {
      const failure = RequestError.from(thrown);
      // Proxies cut long connections now and then, so such a failure is retried without being shown.
      const hadLasted = Date.now() - began > 60_000;
      if (!hadLasted || !failure.isTransient || failure.status === 503) update({ failure });
      if (!failure.isTransient) return;
      if (hadLasted) failures = 0;
    } finally {
      attempt.abort();
    }
    await sleep(Math.min(250 * 2 ** failures, 5000));
  }
}

/** Makes a source of a route that has no stream. */
export async function* poll<T>(read: () => Promise<T>, signal: AbortSignal): AsyncGenerator<T> {
  for (; !signal.aborted; await sleep(5000)) yield await read();
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** The result of `read`, which is called again at each event. */
export function useEvent<T>(target: EventTarget, type: string, read: () => T): T {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read());
    update();
    target.addEventListener(type, update);
    return () => target.removeEventListener(type, update);
  }, [target, type]);
  return value;
}

export interface Action {
  readonly isBusy: boolean;
  readonly failure: RequestError | undefined;
  readonly run: (request: () => Promise<unknown>) => void;
}

/** Runs a request that changes something. It is never retried, since a failed one may have taken effect. */
export function useAction(): Action {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<RequestError>();
  const run = (request: () => Promise<unknown>): void => {
    setBusy(true);
    setFailure(undefined);
    request()
      .catch((thrown: unknown) => setFailure(RequestError.from(thrown)))
      .finally(() => setBusy(false));
  };
  return { isBusy, failure, run };
}
