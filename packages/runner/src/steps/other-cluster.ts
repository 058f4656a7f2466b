import { BelayError } from '@belay/core';
import type { StepCluster, StepEnvironment } from './executor.ts';

/** The cluster that a step names. It is never the workflow's own for want of a way to open it. */
export async function otherCluster(
  name: string,
  { openCluster }: Pick<StepEnvironment, 'openCluster'>,
): Promise<StepCluster> {
  if (openCluster !== undefined) return openCluster(name);
  throw new BelayError('InvalidWorkflow', 'this run cannot reach other clusters');
}
