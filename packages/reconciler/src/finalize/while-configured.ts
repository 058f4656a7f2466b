import { sleep, stringifyJson } from '@belay/core';

/** How soon a change of the settings takes effect. */
const reviewInterval = 1000;

/** Keeps `start` running with the latest value of a setting, and not at all while that is undefined. */
export async function whileConfigured<T>(
  read: () => T | undefined,
  start: (setting: T, signal: AbortSignal) => void,
  signal: AbortSignal,
): Promise<void> {
  let [running, known]: [AbortController?, string?] = [];
  while (!signal.aborted) {
    const setting = read();
    const text = stringifyJson(setting ?? null);
    if (text !== known) {
      running?.abort();
      [running, known] = [new AbortController(), text];
      if (setting !== undefined) start(setting, running.signal);
    }
    await sleep(reviewInterval, signal).catch(() => {});
  }
  running?.abort();
}
