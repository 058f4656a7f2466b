import type { ClusterOutcome, FleetMember } from '@belay/upgrade-plan';
import { errorRecord, notesOf } from '../helm/reports.ts';
import { table } from '../table.ts';
import { causesOf, diffsOf, recordOf } from './summary.ts';

/** A table of clusters by components, with the diffs above it and the causes below. `outcomes` are in the members' order. */
export function describeFleet(
  members: readonly FleetMember[],
  outcomes: readonly ClusterOutcome[],
  dryRun: boolean,
): string[] {
  const inFileOrder = members.flatMap(({ components }) => components).toSorted((a, b) => a.index - b.index);
  const ids = [...new Set(inFileOrder.map(({ id }) => id))];
  const rows = outcomes.map(({ context, wave, status, check, components }, row) => {
    const actions = new Map(
      members[row]?.components.map(({ id }, column) => [id, components[column]?.action]),
    );
    const result = check === 'failed' ? 'check failed' : dryRun && status === 'done' ? 'ok' : status;
    return [context, wave, result, ...ids.map((id) => actions.get(id) ?? '-')];
  });
  return [
    ...outcomes.flatMap(({ context, components }) => [
      ...diffsOf(components, `${context}: `),
      ...components.flatMap((component) =>
        notesOf({ ...component, namespace: `${context}: ${component.namespace}` }),
      ),
    ]),
    ...table([['CLUSTER', 'WAVE', 'STATUS', ...ids], ...rows]),
    ...outcomes.flatMap(({ context, components, error }) => [
      ...causesOf(components).map((cause) => `${context}/${cause}`),
      ...(error ? [error.message] : []),
    ]),
  ];
}

/** One cluster in the JSON document. */
export function clusterRecord({ components, error, ...rest }: ClusterOutcome): object {
  return { ...rest, components: components.map(recordOf), error: error && errorRecord(error) };
}
