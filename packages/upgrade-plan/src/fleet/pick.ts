import { BelayError, didYouMean } from '@belay/core';
import type { FleetCluster } from './fleet.ts';

export type ClusterChoice = Readonly<Partial<Record<Option, readonly string[] | undefined>>>;
type Option = keyof typeof nameBy;

const nameBy = {
  context: ({ context }: FleetCluster) => context,
  wave: ({ wave }: FleetCluster) => wave.name,
  environment: ({ environment }: FleetCluster) => environment?.name,
};

/** The clusters that match every option given. A name that leads to no cluster is refused. */
export function pickClusters(all: readonly FleetCluster[], choice: ClusterChoice): FleetCluster[] {
  const options = (['context', 'wave', 'environment'] as const).filter((option) => choice[option]?.length);
  const picked = all.filter((cluster) =>
    options.every((option) => choice[option]?.some((name) => name === nameBy[option](cluster))),
  );
  for (const option of options) {
    const names = [...new Set(all.flatMap((cluster) => nameBy[option](cluster) ?? []))];
    const name = choice[option]?.find((wanted) => !names.includes(wanted));
    if (name !== undefined)
      throw new BelayError('Usage', `no cluster of the plan has the ${option} '${name}'`, {
        remedy: didYouMean(name, names) ?? `They have: ${names.join(', ') || 'none'}.`,
      });
  }
  for (const option of options) {
    const name = choice[option]?.find((wanted) => !picked.some((each) => nameBy[option](each) === wanted));
    const others = options.filter((other) => other !== option).map((other) => `--${other}`);
    if (name !== undefined)
      throw new BelayError(
        'Usage',
        `--${option} ${name} has no cluster in common with ${others.join(' and ')}`,
        {
          remedy: 'Leave one of them out.',
        },
      );
  }
  return picked;
}
