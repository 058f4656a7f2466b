import type { HelmMajor } from '../../harness/helm.ts';
import { dryRunFaultNames, type DryRunFaultName } from './dry-run-faults.ts';
import { SeededRandom } from './seeded-random.ts';

/** What a chart may have, and the share of charts that have it. */
const likelihood = {
  'given as an archive': 0.3,
  'two versions of a subchart': 0.4,
  'one subchart under two aliases': 0.3,
  'nested subchart folder': 0.3,
  'nested subchart archive': 0.3,
  'library chart': 0.3,
  conditions: 0.3,
  tags: 0.3,
  'path over 100 bytes': 0.4,
  'path over 255 bytes': 0.3,
  'non-ASCII names': 0.4,
  'links inside': 0.4,
  'links outside': 0.4,
  helmignore: 0.5,
  'crds folder': 0.12,
  'templated CRD': 0.12,
  hooks: 0.8,
  'IsInstall and IsUpgrade': 0.6,
  keep: 0.4,
  claims: 0.5,
  'new namespace': 0.3,
  // It takes a third of Helm's time, so most deployments go without. Every dry run has it.
  'OpenAPI validation': 0.2,
} as const;

export type Feature = keyof typeof likelihood;
export const allFeatures = Object.keys(likelihood).filter((name): name is Feature => name in likelihood);

export const operations = ['install', 'upgrade'] as const;
export type Operation = (typeof operations)[number];

export interface Interruption {
  readonly victim: 'helm' | 'belay';
  /** The share of Helm's writes that get through first. */
  readonly moment: number;
  /** The run that is killed has more objects and fields than the run after it, which must remove them. */
  readonly abandoned: boolean;
}

export interface Scenario {
  readonly seed: number;
  readonly helm: HelmMajor;
  readonly features: ReadonlySet<Feature>;
  readonly interruptions: Readonly<Record<Operation, Interruption | undefined>>;
  /** The dry run comes before that operation. */
  readonly dryRun: { readonly operation: Operation; readonly fault: DryRunFaultName };
}

/** Consecutive seeds alternate between the two Helms, and cycle through the faults of a dry run. */
export function scenarioOf(seed: number): Scenario {
  const random = new SeededRandom(seed);
  const fault = dryRunFaultNames[Math.floor(seed / 2) % dryRunFaultNames.length] ?? 'none';
  return {
    seed,
    helm: seed % 2 === 0 ? 4 : 3,
    features: new Set(allFeatures.filter((feature) => random.chance(feature, likelihood[feature]))),
    interruptions: { install: interruptionOf(random, 'install'), upgrade: interruptionOf(random, 'upgrade') },
    dryRun: {
      operation: fault.startsWith('missing namespace') ? 'install' : random.pick('dry run', operations),
      fault,
    },
  };
}

function interruptionOf(parent: SeededRandom, operation: Operation): Interruption | undefined {
  const random = parent.child(operation);
  if (!random.chance('interrupted')) return undefined;
  const victim = random.pick('victim', ['helm', 'belay']);
  return {
    victim,
    moment: random.fraction('moment'),
    abandoned: victim === 'belay' && random.chance('abandoned', 0.3),
  };
}

export function describeScenario({ seed, helm, features, interruptions, dryRun }: Scenario): string {
  const kills = operations.flatMap((operation) => {
    const { victim, moment = 0, abandoned } = interruptions[operation] ?? {};
    const what = abandoned ? `a larger ${operation} that is then abandoned` : `the ${operation}`;
    return victim === undefined
      ? []
      : [`  Killed: ${victim}, at ${Math.floor(moment * 100)}% of the writes of ${what}`];
  });
  return [
    `Seed ${seed}, Helm ${helm}`,
    `  Chart: ${[...features].join(', ')}`,
    `  Dry run: before the ${dryRun.operation}, with the fault '${dryRun.fault}'`,
    ...kills,
  ].join('\n');
}
