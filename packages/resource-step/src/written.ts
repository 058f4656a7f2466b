// The objects that a step writes, and what has become of them. Nothing here writes.
import type { Lane } from '@belay/conditions';
import { annotationOf, type KubeObject } from '@belay/core';
import { createdBy, generatedName, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import { maxNameAttempts } from './actions/create.ts';
import { planStep } from './plan/plan.ts';
import type { Reference } from './plan/selection.ts';
import type { ResourceStep } from './step.ts';

export interface WrittenObject extends Reference {
  /** For a `generateName`, which `name` then holds: the document's position in its manifest. */
  readonly position?: number | undefined;
  /** The other cluster that the step's `--context` or `--kubeconfig` names. */
  readonly context?: string | undefined;
}

/** None for a `get`, a `delete` or a dry run. Rejects if the step is invalid. */
export async function objectsWrittenBy(step: ResourceStep, lane: Lane): Promise<WrittenObject[]> {
  const bare = { ...step, successCondition: undefined, failureCondition: undefined, outputs: [] };
  const { work, flags } = await planStep(bare, () => {}, true, lane);
  if ('selection' in work || flags.dryRun !== undefined) return [];
  return ('documents' in work ? work.documents : work.references).map((item, index) => ({
    type: item.type,
    name: item.name,
    namespace: item.namespace ?? flags.namespace,
    position: 'generated' in item && item.generated === true ? index : undefined,
    context: flags.context ?? flags.kubeconfig,
  }));
}

/** The object as it is now. One with a generated name is found by the idempotency keys that it may have been made under. */
export async function findWritten(
  client: KubeClient,
  target: Target,
  { position, idempotencyKeys }: { position: number | undefined; idempotencyKeys: readonly string[] },
  calls: CallOptions,
): Promise<KubeObject | undefined> {
  if (position === undefined) return client.find(target, calls);
  for (const key of idempotencyKeys) {
    for (let round = 1; round <= maxNameAttempts; round++) {
      const name = generatedName(target.name, key, position, round);
      const object = await client.find({ ...target, name }, calls);
      if (object && annotationOf(object, createdBy) === key) return object;
      // A later name was tried only if this one was taken. The first may have been freed since, but hardly two.
      if (object === undefined && round > 1) break;
    }
  }
  return undefined;
}
