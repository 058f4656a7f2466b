// The routes of workflows answer from the archive for a workflow that the cluster no longer has.
import type { Filter } from '@belay/archive';
import { BelayError, matchesSelector, type KubeObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { completedLabel, phaseLabel, timestamp } from '@belay/workflow';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import type { FieldMask } from '../objects/fields.ts';
import type { ListRequest } from '../objects/list.ts';
import { getWorkflow } from '../objects/store.ts';
import { findArchived, isAllowed } from './access.ts';
import { filterOf, readArchived, type Selection } from './list.ts';

/** The workflow that the path names. With a `uid`, only the one that has it. */
export async function getLiveOrArchived(context: RequestContext, uid?: string): Promise<KubeObject> {
  let missing: Error;
  try {
    const { object } = await getWorkflow(context);
    if (!uid || uid === object.metadata.uid) return object;
    missing = new HttpError(404, 'the workflow of that name has another uid');
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    missing = error;
  }
  const { settings, namespace, name } = context;
  const archived =
    settings.archive?.isConfigured && namespace && (await findArchived(context, { namespace, name, uid }));
  if (archived) return archived;
  throw missing;
}

interface ListSelection
  extends Omit<Selection, 'namespace'>, Pick<Filter, 'createdAfter' | 'finishedBefore'> {
  readonly fields: FieldMask;
}

/**
 * The archive's part of a list of workflows. An outage of
 * the database must not hide the workflows that are running, so it only calls `onOutage`.
 */
export function archivedEntries(
  context: RequestContext,
  { fields, createdAfter, finishedBefore, ...selection }: ListSelection,
  onOutage: () => void,
): ListRequest['archived'] {
  if (!context.settings.archive?.isConfigured) return undefined;
  return async (start, limit) => {
    const filter = {
      ...filterOf({ ...selection, namespace: context.namespace }),
      createdAfter,
      finishedBefore,
    };
    // A right to list only certain names is enough for the cluster's part, and not for this one.
    if (!mayMatchFinished(filter) || !(await isAllowed(context, 'list', { namespace: context.namespace })))
      return [];
    const after = start && { ...start, time: microsecondsIn(start.created) };
    try {
      const found = await readArchived(context, { ...filter, orderBy: 'created', after }, { limit, fields });
      return found.map(({ position: { time, namespace, name, uid }, item }) => ({
        key: { created: createdText(time), namespace, name },
        uid,
        item,
      }));
    } catch (error) {
      if (BelayError.from(error).code !== 'Unreachable') throw error;
      onOutage();
      return [];
    }
  };
}

/** Sorts among Kubernetes' timestamps, which are whole seconds: any fraction comes after the Z. */
function createdText(microseconds: number): string {
  const fraction = microseconds % 1e6;
  return (
    timestamp((microseconds - fraction) / 1000) + (fraction > 0 ? String(fraction).padStart(6, '0') : '')
  );
}

function microsecondsIn(created: string): number {
  const [seconds, fraction] = created.split('Z');
  return Date.parse(`${seconds}Z`) * 1000 + Number(fraction) || 0;
}

/** False for a list such as that of `argo list --running`, which the database would search to the end in vain. */
function mayMatchFinished({ labels = [] }: Filter): boolean {
  const ofOutcome = labels.filter(({ key }) => key === completedLabel || key === phaseLabel);
  return ['Succeeded', 'Failed', 'Error'].some((phase) =>
    matchesSelector(ofOutcome, { [completedLabel]: 'true', [phaseLabel]: phase }),
  );
}
