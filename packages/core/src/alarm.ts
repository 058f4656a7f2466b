import { abortable, type Signals } from './abort.ts';

/** Node runs a timer longer than this at once. */
const longestTimer = 2 ** 31 - 1;

/** Calls `callback` when the clock reaches `at`, never before, however far off. Returns a function that cancels it. */
export function setAlarm(at: number, callback: () => void): () => void {
  if (at === Infinity) return () => {};
  const arm = (): NodeJS.Timeout => setTimeout(check, Math.min(Math.max(at - Date.now(), 0), longestTimer));
  const check = (): void => {
    if (Date.now() >= at) callback();
    else timer = arm();
  };
  let timer = arm();
  return () => clearTimeout(timer);
}

/** Waits, and rejects with the signal's own reason when it aborts. */
export function sleep(milliseconds: number, signals?: Signals): Promise<void> {
  return abortable(signals, (resolve) => setAlarm(Date.now() + milliseconds, () => resolve()));
}
