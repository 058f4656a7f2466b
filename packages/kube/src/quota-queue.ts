import type { Discovery } from '@belay/api-paths';
import { backoff, KeyedSemaphore, setAlarm, sleep, type KubeObject } from '@belay/core';
import { hasStatus } from './http/api-error.ts';
import type { CallOptions } from './http/connection.ts';
import type { Target } from './objects.ts';
import type { FollowOptions } from './watch/follow.ts';

/** The part of a KubeClient that reads a quota. */
interface QuotaReader {
  readonly discovery: Discovery;
  find(target: Target, options: CallOptions): Promise<KubeObject | undefined>;
  follow(target: Target, options: FollowOptions): AsyncIterable<KubeObject | undefined>;
}

export interface QuotaWait {
  readonly namespace: string | undefined;
  readonly signal: AbortSignal;
  readonly onWaiting: (message: string) => void;
}

/** A busy namespace changes its quota all the time, and each change is worth a try only this often. */
const minPause = 200;
const pollInterval = 2000;
/** A try that takes longer is held up by something else, and gives up its place. */
const maxTry = 5000;

/** `line` is the same for all that ask one quota for the same amounts. */
type Refusal = Readonly<Record<'reason' | 'quota' | 'line', string>>;

/** The API server gives this refusal no code of its own. */
function refusalIn(error: unknown): Refusal | undefined {
  if (!hasStatus(error, 403)) return undefined;
  const [line, quota] = /exceeded quota: ([^,\s]+)(?:, requested: \S+)?/.exec(error.reason) ?? [];
  return line === undefined || quota === undefined ? undefined : { reason: error.reason, quota, line };
}

async function attempt<T>(
  create: () => Promise<T>,
): Promise<{ created: T; refusal?: undefined } | { created?: undefined; refusal: Refusal }> {
  try {
    return { created: await create() };
  } catch (error) {
    const refusal = refusalIn(error);
    if (refusal === undefined) throw error;
    return { refusal };
  }
}

export function isQuotaExceeded(error: unknown): boolean {
  return refusalIn(error) !== undefined;
}

/** Creations that a full ResourceQuota has refused wait in lines. Only the first of each line asks again. */
export class QuotaQueue {
  readonly #client: QuotaReader;
  readonly #heads = new KeyedSemaphore(1);

  constructor(client: QuotaReader) {
    this.#client = client;
  }

  /** Calls `create` until no quota refuses it. */
  async run<T>(create: () => Promise<T>, { namespace, signal, onWaiting }: QuotaWait): Promise<T> {
    let place: { readonly line: string; readonly leave: () => void } | undefined;
    let seen: KubeObject | undefined;
    const leave = (): void => {
      place?.leave();
      place = seen = undefined;
    };
    try {
      for (let tries = 0; ; tries++) {
        const timer = place && setTimeout(leave, maxTry);
        const { created, refusal } = await attempt(create).finally(() => clearTimeout(timer));
        if (refusal === undefined) return created;
        const { line, quota: name, reason } = refusal;
        onWaiting(`waiting for quota: ${reason}`);
        if (line === place?.line) {
          const resource = await this.#client.discovery.resolveKind('v1', 'ResourceQuota', { signal });
          const latest = await this.#untilChanged({ resource, namespace, name }, seen, tries, signal);
          if (latest !== seen) tries = 0;
          seen = latest;
          continue;
        }
        leave();
        place = { line, leave: await this.#heads.acquire(`${namespace} ${line}`, signal) };
      }
    } finally {
      leave();
    }
  }

  /**
   * Resolves to the quota once it differs from `seen`. Admission may see a change later than we do, so after a while it
   * resolves to `seen`. Without the right to read the quota, it only pauses.
   */
  async #untilChanged(
    quota: Target,
    seen: KubeObject | undefined,
    tries: number,
    signal: AbortSignal,
  ): Promise<KubeObject | undefined> {
    const overdue = new AbortController();
    const patience = backoff(tries, { initial: 500, max: 60_000 });
    const clearAlarm = setAlarm(Date.now() + patience, () => overdue.abort());
    const calls = { signal: AbortSignal.any([signal, overdue.signal]), retryForever: true };
    try {
      await sleep(minPause, signal);
      if (seen === undefined) return await this.#client.find(quota, calls);
      for await (const state of this.#client.follow(quota, { ...calls, from: seen }))
        if (state?.metadata.resourceVersion !== seen.metadata.resourceVersion) return state;
    } catch (error) {
      signal.throwIfAborted();
      if (hasStatus(error, 403)) await sleep(pollInterval, signal);
      else if (!overdue.signal.aborted) throw error;
    } finally {
      clearAlarm();
    }
    return seen;
  }
}
