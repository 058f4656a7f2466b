import { expect } from 'vitest';
import { gateAt } from './chart.fixture.ts';
import type { TestRelease } from './release.fixture.ts';

export const first = ['--set=message=v1,claims={data}'];
export const second = ['--set=message=v2,claims={data,more}'];

/** Runs a plain Helm up to the chart's gate, and ends it there. */
export async function killHelmAtGate(
  release: TestRelease,
  args: readonly string[],
  signal: NodeJS.Signals = 'SIGKILL',
) {
  const helm = release.startHelm(args);
  await release.atGate();
  helm.signal(signal);
  await helm.ended;
}

const ways = {
  async 'pending-install'(release: TestRelease) {
    await killHelmAtGate(release, ['install', 'web', release.chart, ...first, ...gateAt(1)]);
    return ['pending-install'];
  },
  async 'failed-install'(release: TestRelease) {
    await killHelmAtGate(release, ['install', 'web', release.chart, ...first, ...gateAt(1)], 'SIGTERM');
    return ['failed'];
  },
  async 'pending-upgrade'(release: TestRelease) {
    await release.deploy(...first);
    await killHelmAtGate(release, ['upgrade', 'web', release.chart, ...second, ...gateAt(2)]);
    return ['deployed', 'pending-upgrade'];
  },
  async 'pending-rollback'(release: TestRelease) {
    await release.deploy(...first, ...gateAt(1, 'post-rollback'));
    await release.deploy(...first, '--set=message=v2');
    await killHelmAtGate(release, ['rollback', 'web', '1']);
    return ['superseded', 'deployed', 'pending-rollback'];
  },
  async uninstalling(release: TestRelease) {
    await release.deploy(...first, ...gateAt(1, 'pre-delete'));
    await killHelmAtGate(release, ['uninstall', 'web']);
    return ['uninstalling'];
  },
};

export type StuckState = keyof typeof ways;

/** Drives a real Helm into the state. Resolves to the history that it leaves. */
export async function makeStuck(release: TestRelease, state: StuckState) {
  const history = await ways[state](release);
  expect(await release.history()).toEqual(history);
  return history;
}
