import { expect } from 'vitest';
import { gateAt } from './chart.fixture.ts';
import type { Site } from './site.fixture.ts';

export const first = ['--set=message=v1,claims={data}'];
export const second = ['--set=message=v2,claims={data,more}'];

/** Runs a plain Helm up to the chart's gate, and ends it there. */
export async function cutOff(site: Site, args: readonly string[], signal: NodeJS.Signals = 'SIGKILL') {
  const helm = site.startHelm(args);
  await site.atGate();
  helm.signal(signal);
  await helm.ended;
}

const ways = {
  async 'pending-install'(site: Site) {
    await cutOff(site, ['install', 'web', site.chart, ...first, ...gateAt(1)]);
    return ['pending-install'];
  },
  async 'failed-install'(site: Site) {
    await cutOff(site, ['install', 'web', site.chart, ...first, ...gateAt(1)], 'SIGTERM');
    return ['failed'];
  },
  async 'pending-upgrade'(site: Site) {
    await site.deploy(...first);
    await cutOff(site, ['upgrade', 'web', site.chart, ...second, ...gateAt(2)]);
    return ['deployed', 'pending-upgrade'];
  },
  async 'pending-rollback'(site: Site) {
    await site.deploy(...first, ...gateAt(1, 'post-rollback'));
    await site.deploy(...first, '--set=message=v2');
    await cutOff(site, ['rollback', 'web', '1']);
    return ['superseded', 'deployed', 'pending-rollback'];
  },
  async uninstalling(site: Site) {
    await site.deploy(...first, ...gateAt(1, 'pre-delete'));
    await cutOff(site, ['uninstall', 'web']);
    return ['uninstalling'];
  },
};

export type StuckState = keyof typeof ways;

/** Drives a real Helm into the state. Resolves to the history that it leaves. */
export async function getStuck(site: Site, state: StuckState) {
  const history = await ways[state](site);
  expect(await site.history()).toEqual(history);
  return history;
}
