import { addAbortSignal } from 'node:stream';
import { BelayError, sleep, type Pod } from '@belay/core';
import { tunnelIn, variablesOf, type Tunnel } from '../manifest/store-access.ts';
import type { StepPod } from '../watch/step-pod.ts';

/** A container takes a moment to listen. */
const reconnectDelay = 100;

/** Keeps `belay run` connected to each container of a pod that needs its artifacts, for as long as that runs. */
export class Tunnels implements Disposable {
  readonly #pod: StepPod;
  readonly #open = new Map<string, AbortController>();
  readonly #refused = new AbortController();

  constructor(pod: StepPod) {
    this.#pod = pod;
  }

  /** Aborts if the cluster does not allow a connection. */
  get refused(): AbortSignal {
    return this.#refused.signal;
  }

  observe(state: Pod): void {
    if (this.#pod.environment.serveArtifacts === undefined) return;
    const variables = variablesOf(state);
    for (const { name = '', state: now } of [
      ...(state.status?.initContainerStatuses ?? []),
      ...(state.status?.containerStatuses ?? []),
    ]) {
      const tunnel = tunnelIn(variables.get(name) ?? {});
      if (now?.terminated) this.#open.get(name)?.abort();
      if (tunnel === undefined || !now?.running || this.#open.has(name)) continue;
      const closed = new AbortController();
      this.#open.set(name, closed);
      void this.#serve(tunnel, closed.signal).catch(() => {});
    }
  }

  [Symbol.dispose](): void {
    for (const closed of this.#open.values()) closed.abort();
  }

  async #serve({ port, token }: Tunnel, signal: AbortSignal): Promise<void> {
    const { client, target, environment } = this.#pod;
    for (; ; await sleep(reconnectDelay, signal)) {
      try {
        const connection = addAbortSignal(signal, await client.portForward(target, port, { signal }));
        connection.on('error', () => {}).write(token);
        await environment.serveArtifacts?.(connection);
      } catch (error) {
        if (error instanceof BelayError && error.code === 'ApiRefused') return this.#refused.abort(error);
      }
    }
  }
}
