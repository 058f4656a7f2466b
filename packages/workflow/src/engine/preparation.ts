// What comes before a workflow's first node, and is undone after its last.
import { objectAt, textAt, type JsonObject } from '@belay/core';
import { workflowLabel } from '../names.ts';
import { fillMap } from '../spec/fill.ts';
import { locksOf } from '../spec/locks.ts';
import { claimName } from '../spec/pod.ts';
import type { Parameter } from '../spec/schema.ts';
import type { WorkflowPhase } from '../status.ts';
import type { Run } from './call.ts';
import { ask } from './errands.ts';
import type { Globals } from './globals.ts';
import { fromConfigMap, literally } from './inputs.ts';
import { Region } from './region.ts';
import type { Routine } from './scheduler.ts';

/** In `status.storedTemplates`, the one place for them that Argo's CLI keeps on a retry and drops on a resubmit. */
const frozenArguments = 'belay/arguments';

export interface Preparation {
  readonly globals: Globals;
  readonly region: Region;
  /** Whether an earlier engine got past this. It then asks for nothing, so that running steps are found again at once. */
  readonly isDone: boolean;
  readonly onWaiting: (message: string | undefined) => void;
}

export function* prepare(run: Run, { globals, region, isDone, onWaiting }: Preparation): Routine<void> {
  const { spec, library, metadata, outbox } = run;
  const frozen = library.imported[frozenArguments]?.inputs?.parameters ?? [];
  const read: Parameter[] = [];
  for (const parameter of spec.arguments?.parameters ?? []) {
    const { name, value, valueFrom } = parameter;
    if (value !== undefined || valueFrom?.configMapKeyRef === undefined) continue;
    const known = frozen.find((found) => found.name === name)?.value;
    const resolved =
      known === undefined
        ? yield* fromConfigMap(run, parameter, globals.fresh(), { id: `argument ${name}`, region })
        : literally(parameter, known);
    globals.setParameter(resolved);
    read.push({ name, value: resolved.value });
  }
  if (read.length > 0)
    library.add({ [frozenArguments]: { name: 'arguments', inputs: { parameters: read } } });
  globals.addMetadata();

  const scope = globals.fresh();
  const locks = locksOf(spec.synchronization, metadata.namespace ?? '', (text) =>
    scope.fill(text, { strict: true }),
  );
  yield* run.locks.acquire({ locks, node: undefined, within: [], region, onWaiting, force: isDone });
  const create = [...claimsOf(run), ...budgetOf(run)];
  if (create.length > 0 && !isDone)
    yield* ask(outbox, { create }, { id: 'create', region, onProgress: onWaiting });
}

/** Returns whether the claims are gone. Nothing can halt it, and a failure is only a warning. */
export function* dismantle(run: Run, phase: WorkflowPhase): Routine<boolean> {
  const dropsClaims = phase === 'Succeeded' || run.spec.volumeClaimGC?.strategy === 'OnWorkflowCompletion';
  const remove = [...(dropsClaims ? claimsOf(run) : []), ...budgetOf(run)];
  if (remove.length > 0)
    yield* ask(run.outbox, { remove }, { id: 'remove', region: new Region(run.scheduler) });
  return dropsClaims;
}

function claimsOf({ spec, metadata, globals }: Run): JsonObject[] {
  return (spec.volumeClaimTemplates ?? []).map((template) => {
    const claim = fillMap(template, (text) => globals.fill(text));
    const name = claimName(metadata.name, textAt(claim, 'metadata', 'name'));
    return {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { ...objectAt(claim, 'metadata'), name },
      spec: claim.spec,
    };
  });
}

function budgetOf({ spec: { podDisruptionBudget: budget }, metadata: { name }, globals }: Run): JsonObject[] {
  if (budget === undefined) return [];
  const spec = {
    selector: { matchLabels: { [workflowLabel]: name } },
    ...fillMap(budget, (text) => globals.fill(text)),
  };
  return [{ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name }, spec }];
}
