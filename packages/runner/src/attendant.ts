import { abortable, BelayError } from '@belay/core';
import { importTemplate, type Errand, type Finder, type StepValidators } from '@belay/workflow';
import { createBelonging, removeBelonging } from './belongings.ts';
import type { Attendant, Attention, Reply } from './errands.ts';
import type { LockTable } from './locks.ts';
import type { PodHost } from './pods/settings.ts';
import { parameterIn, type ConfigMaps } from './sources.ts';

export interface AttendantOptions extends ConfigMaps, Pick<PodHost, 'workflow' | 'stored' | 'onWarning'> {
  readonly locks: LockTable;
  readonly find: Finder;
  readonly validators: StepValidators;
}

/** Runs a workflow's errands with the client's own rights. */
export function attendant(options: AttendantOptions): Attendant {
  const { workflow, locks } = options;
  const { namespace, name } = workflow.metadata;
  return {
    attend: (errand, attention) => attend(options, errand, attention),
    settle: (errands) =>
      locks.prune(
        `${namespace}/${name}`,
        new Set(errands.flatMap((errand) => ('lock' in errand ? errand.lock.holder : []))),
      ),
    dismiss: (errand) => 'lock' in errand && locks.release(errand.lock.holder),
  };
}

async function attend(
  options: AttendantOptions,
  errand: Errand,
  { signal, onProgress }: Attention,
): Promise<Reply> {
  const { workflow, locks, onWarning } = options;
  const calls = { signal, patient: true };
  if ('lock' in errand)
    return abortable(signal, (resolve) =>
      locks.request(errand.lock, { onWaiting: onProgress, onGranted: (error) => resolve({ error }) }),
    );
  if ('configMapKey' in errand)
    return {
      value: await parameterIn(
        options,
        { ...errand.configMapKey, namespace: workflow.metadata.namespace },
        calls,
      ),
    };
  if ('templateRef' in errand)
    return { templates: await importTemplate(workflow, errand.templateRef, options) };
  if ('create' in errand)
    for (const manifest of errand.create) await createBelonging(options, manifest, calls, onProgress);
  for (const manifest of 'remove' in errand ? errand.remove : []) {
    await removeBelonging(options, manifest, { signal }).catch((error: unknown) => {
      signal.throwIfAborted();
      onWarning(
        workflow.metadata.name ?? '',
        `cannot delete what the workflow made for itself: ${BelayError.from(error).message}`,
      );
    });
  }
  return {};
}
