import { deleteArtifact } from '@belay/artifacts';
import { mapConcurrently } from '@belay/core';
import { readTask } from '@belay/pods';
import type { Exit } from './exit.ts';
import { log } from './log.ts';
import { storeAccessOf } from './store-access.ts';

const artifactsAtOnce = 4;

export async function deleteArtifacts(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Exit> {
  const { artifacts, owner } = readTask('delete', env);
  const access = await storeAccessOf(env, signal);
  const counts = await mapConcurrently(artifacts, artifactsAtOnce, (artifact) =>
    deleteArtifact(artifact, owner, access),
  );
  const kept = artifacts.filter((_, index) => counts[index]).map(({ name }) => name);
  const message =
    kept.length > 0 ? `objects that Belay did not store are left of: ${[...new Set(kept)].join(', ')}` : '';
  log(message || `deleted ${artifacts.length} artifacts`);
  return { code: 0, message };
}
