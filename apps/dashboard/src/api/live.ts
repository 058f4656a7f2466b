import { useEffect, useState } from 'preact/hooks';
import { Failure } from './http.ts';

export interface Live<T> {
  /** The last that was known. */
  readonly value?: T | undefined;
  /** While it `willPass`, the source is being tried again. */
  readonly failure?: Failure | undefined;
}

type Source<T> = (signal: AbortSignal) => AsyncIterable<T> | Promise<T>;

/**
 * Follows a source, anew whenever `key` changes. It rests while the tab is hidden, since a browser gives all of
 * a site's tabs six connections between them.
 */
export function useLive<T>(key: string, source: Source<T>): Live<T> {
  const [state, setState] = useState<Live<T> & { key?: string }>({});
  const isHidden = useEvent(document, 'visibilitychange', () => document.hidden);
  useEffect(() => {
    const over = new AbortController();
    const tell = (news: Live<T>): void => {
      if (!over.signal.aborted) setState((old) => ({ ...(old.key === key && old), ...news, key }));
    };
    if (!isHidden) void follow(source, tell, over.signal);
    return () => over.abort();
  }, [key, isHidden]);
  return state.key === key ? state : {};
}

async function follow<T>(
  source: Source<T>,
  tell: (news: Live<T>) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted; failures++) {
    const [attempt, began] = [new AbortController(), Date.now()];
    try {
      const values = source(AbortSignal.any([signal, attempt.signal]));
      for await (const value of values instanceof Promise ? [await values] : values)
        tell({ value, failure: undefined });
      return;
    } catch (thrown) {
      const failure = Failure.from(thrown);
      // A proxy cuts long connections now and then, and that is no news.
      const hadLasted = Date.now() - began > 60_000;
      if (!hadLasted || !failure.willPass || failure.status === 503) tell({ failure });
      if (!failure.willPass) return;
      if (hadLasted) failures = 0;
    } finally {
      attempt.abort();
    }
    await pause(Math.min(250 * 2 ** failures, 5000));
  }
}

/** A source for what has no stream. */
export async function* polled<T>(read: () => Promise<T>, signal: AbortSignal): AsyncGenerator<T> {
  for (; !signal.aborted; await pause(5000)) yield await read();
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** What `read` gives, read again at each event. */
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
  readonly failure: Failure | undefined;
  readonly run: (act: () => Promise<unknown>) => void;
}

/** A change is never repeated on its own: it may have been made. */
export function useAction(): Action {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  const run = (act: () => Promise<unknown>): void => {
    setBusy(true);
    setFailure(undefined);
    act()
      .catch((thrown: unknown) => setFailure(Failure.from(thrown)))
      .finally(() => setBusy(false));
  };
  return { isBusy, failure, run };
}
