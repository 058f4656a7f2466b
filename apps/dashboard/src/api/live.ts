// How every view gets its data, and keeps it true.
import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { RequestError } from './http.ts';

export interface Live<T> {
  /** The latest value. It stays through an outage, and goes when the server refuses to give it. */
  readonly value?: T | undefined;
  /** Every failure is being retried. */
  readonly failure?: RequestError | undefined;
  /** Whether the value may have changed without the page being told. */
  readonly isStale?: boolean | undefined;
}

type Source<T> = (signal: AbortSignal) => AsyncIterable<T> | Promise<T>;

/** Whether the server or the cluster is out of reach. The app finds that out, and says so once for all views. */
export const Outage = createContext(false);
/** Whether the data of any `Loaded` above is stale. */
export const Stale = createContext(false);

/**
 * Subscribes to a source, and again whenever `key` changes, it fails, or an outage ends. It disconnects while the
 * tab is hidden, since all of a site's tabs share six connections. A promise is read once: use `poll` for what
 * can change.
 */
export function useLive<T>(key: string, source: Source<T>): Live<T> {
  const [state, setState] = useState<Live<T> & { key?: string }>({});
  const isOutage = useContext(Outage);
  const isPaused = useEvent(document, 'visibilitychange', () => document.hidden) || isOutage;
  useEffect(() => {
    const abort = new AbortController();
    const update = (change: Live<T>): void => {
      if (!abort.signal.aborted) setState((old) => ({ ...(old.key === key && old), ...change, key }));
    };
    if (isPaused) update({ isStale: true, ...(isOutage && { failure: undefined }) });
    else void follow(source, update, abort.signal);
    return () => abort.abort();
  }, [key, isPaused]);
  return state.key === key ? state : {};
}

async function follow<T>(
  source: Source<T>,
  update: (change: Live<T>) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted; failures++) {
    const attempt = new AbortController();
    let workingSince = Infinity;
    try {
      const values = source(AbortSignal.any([signal, attempt.signal]));
      for await (const value of values instanceof Promise ? [await values] : values) {
        workingSince = Math.min(workingSince, Date.now());
        update({ value, failure: undefined, isStale: false });
      }
      return;
    } catch (thrown) {
      const failure = RequestError.from(thrown);
      if (Date.now() - workingSince > 10_000) failures = 0;
      // Proxies cut long connections now and then, so a lost one is reported only if the next attempt fails too.
      if (failures === 0 && failure.status === 0) update({ isStale: true });
      else update({ failure, isStale: true, ...(failure.isRefusal && { value: undefined }) });
    } finally {
      attempt.abort();
    }
    await sleep(Math.min(250 * 2 ** failures, failures < 20 ? 3000 : 10_000));
  }
}

/** Makes a source of a route that has no stream. */
export async function* poll<T>(
  read: () => Promise<T>,
  signal: AbortSignal,
  milliseconds = 5000,
): AsyncGenerator<T> {
  for (; !signal.aborted; await sleep(milliseconds)) yield await read();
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
  /** While its request is under way, and while the data of a `Loaded` above is stale. */
  readonly isDisabled: boolean;
  readonly failure: RequestError | undefined;
  readonly run: (request: () => Promise<unknown>) => void;
}

/** Runs a request that changes something. It is never retried, since a failed one may have taken effect. */
export function useAction(): Action {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<RequestError>();
  const isDisabled = useContext(Stale) || isBusy;
  const run = (request: () => Promise<unknown>): void => {
    if (isDisabled) return;
    setBusy(true);
    setFailure(undefined);
    request()
      .catch((thrown: unknown) => setFailure(RequestError.from(thrown)))
      .finally(() => setBusy(false));
  };
  return { isDisabled, failure, run };
}
