import { readFile } from 'node:fs/promises';
import type { StoreAccess } from '@belay/artifacts';
import { BelayError } from '@belay/core';
import { secretPath, tunnelIn } from '@belay/pods';
import type { KeyRef } from '@belay/workflow';

export function readMountedSecret(reference: KeyRef): Promise<Buffer> {
  return readFile(secretPath(reference)).catch(() => {
    throw new BelayError('ArtifactFailed', `it does not exist, or has no key '${reference.key}'`, {
      object: `Secret ${reference.name}`,
      remedy: "Create it in the workflow's namespace.",
    });
  });
}

export async function storeAccessOf(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<StoreAccess> {
  const tunnel = tunnelIn(env);
  return {
    readSecret: readMountedSecret,
    signal,
    local: tunnel && (await import('@belay/artifacts')).tunnelStore(tunnel),
  };
}
