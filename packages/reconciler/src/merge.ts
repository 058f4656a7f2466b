import { isFinished, type NodeStatus, type WorkflowStatus } from '@belay/workflow';

/**
 * Our status with what another writer may change in it: its running Suspend nodes, which `argo resume` and
 * `argo node set` edit. Undefined when theirs knows better and ours must be dropped: they have ended it,
 * reset it for a retry, or run steps of it themselves. Pure.
 */
export function mergeStatus(
  ours: WorkflowStatus,
  theirs: WorkflowStatus,
  wasStarted: boolean,
): WorkflowStatus | undefined {
  const theirNodes = Object.values(theirs.nodes ?? {});
  const isReset = theirs.phase === undefined && wasStarted && theirNodes.length > 0;
  if (isReset || (theirs.phase !== undefined && theirs.phase !== 'Running' && theirs.phase !== 'Pending'))
    return undefined;
  const nodes: Record<string, NodeStatus> = { ...ours.nodes };
  const exported = new Map(ours.outputs?.parameters?.map((parameter) => [parameter.name, parameter]));
  for (const their of theirNodes) {
    const our = nodes[their.id];
    if (our !== undefined && isFinished(our)) continue;
    if (our?.type !== 'Suspend' && (our === undefined || isFinished(their))) return undefined;
    if (our?.type === 'Suspend' && their.phase !== 'Pending') {
      nodes[our.id] = {
        ...their,
        children: our.children,
        progress: their.phase === 'Succeeded' ? '1/1' : '0/1',
      };
      for (const { globalName, value } of their.outputs?.parameters ?? [])
        if (globalName && value !== undefined && isFinished(their))
          exported.set(globalName, { name: globalName, value });
    }
  }
  return { ...ours, nodes, ...(exported.size > 0 && { outputs: { parameters: [...exported.values()] } }) };
}

/** Our status without the steps that we chose to start and could not store, and so have not started. Pure. */
export function withoutNewSteps(ours: WorkflowStatus, stored: WorkflowStatus): WorkflowStatus {
  const isNew = (id: string): boolean => ours.nodes?.[id]?.phase === 'Pending' && !stored.nodes?.[id];
  const kept = Object.values(ours.nodes ?? {})
    .filter(({ id }) => !isNew(id))
    .map((node) => [node.id, { ...node, children: node.children?.filter((id) => !isNew(id)) }] as const);
  return { ...ours, nodes: Object.fromEntries(kept) };
}
