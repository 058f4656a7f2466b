import type { JsonObject, KubeObject } from '@belay/core';
import { hasStatus } from '@belay/kube';

/**
 * A read-modify-write, repeated whenever another writer came between the read and the write. An error is final once
 * the resourceVersion is seen not to have changed, so every round means that someone made progress.
 */
export async function readThenWrite<Live extends KubeObject | undefined>(
  read: () => Promise<Live>,
  write: (live: Live) => Promise<JsonObject>,
): Promise<JsonObject> {
  for (let live = await read(); ;) {
    try {
      return await write(live);
    } catch (error) {
      if (!hasStatus(error, 404, 409, 422)) throw error;
      const fresh = await read();
      if (fresh?.metadata.resourceVersion === live?.metadata.resourceVersion) throw error;
      live = fresh;
    }
  }
}
