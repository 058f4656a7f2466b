// What the tests of the dashboard's further views share: signing in, and workflows whose status stands in for pods.
import { once } from 'node:events';
import type { TestContext } from 'vitest';
import { startBelay } from '../../harness/belay.fixture.ts';
import { argo } from '../../harness/namespace.fixture.ts';
import { pod } from '../../harness/specs.fixture.ts';
import { openTab } from './page.fixture.ts';
import { cluster, servedNamespace } from './served.fixture.ts';

export async function viewedNamespace(context: TestContext, settings: object = {}) {
  const ns = await servedNamespace(context, settings);
  const token = await ns.account(['*'], ['*']);
  const tabAt = async (address: string, as: string, section: string, rest: string) => {
    const tab = await openTab(address);
    const addressOf = (path: string, more = '') => `#/${path}/${ns.namespace}${more}`;
    await tab.signIn(as, addressOf(section, rest));
    const go = (path: string, more?: string) => tab.page.goto(`${address}/${addressOf(path, more)}`);
    const follow = (name: string) => tab.page.getByRole('link', { name, exact: true }).click();
    return { ...tab, go, follow, main: tab.page.locator('main') };
  };
  return {
    ...ns,
    /** A tab on the controller's dashboard. `rest` follows the namespace in its address. */
    open: (section: string, rest = '', as = token) => tabAt(ns.controller.address, as, section, rest),
    /** A tab on `belay dashboard`, as the cluster's administrator. */
    async openLocally(section: string, rest = '', ...flags: string[]) {
      const args = [
        'dashboard',
        `--instance-id=${ns.instanceId}`,
        '-n',
        ns.namespace,
        '-o',
        'json',
        ...flags,
      ];
      const { child } = startBelay(args, { kubeconfig: cluster.kubeconfig, env: { TZ: 'Asia/Tokyo' } });
      const { address, secret } = JSON.parse(String((await once(Object(child.stdout), 'data'))[0]));
      return tabAt(address, secret, section, rest);
    },
  };
}

export const secondsAgo = (seconds: number) =>
  new Date(Date.now() - seconds * 1000).toISOString().replace(/\.\d+/, '');

interface FinishedStep {
  readonly name: string;
  /** In seconds from the workflow's start. */
  readonly span?: readonly [number, number];
  readonly [field: string]: unknown;
}

/** The arguments of `submit` for a workflow whose pods have all ended. */
export function finished(
  name: string,
  steps: readonly FinishedStep[],
  { age = 7200, ...status }: { age?: number; [field: string]: unknown } = {},
) {
  const start = Date.parse(secondsAgo(age));
  const during = ([from, to]: readonly [number, number]) => {
    const [startedAt, finishedAt] = [from, to].map((second) =>
      new Date(start + second * 1000).toISOString().replace('.000', ''),
    );
    return { startedAt, finishedAt };
  };
  const nodes = steps.map(({ name: step, span = [0, 20], ...fields }) => ({
    id: `${name}-${step}`,
    name: `${name}.${step}`,
    displayName: step,
    type: 'Pod',
    templateName: 'work',
    boundaryID: name,
    phase: 'Succeeded',
    ...during(span),
    ...fields,
  }));
  const phase = steps.some((step) => step.phase === 'Failed') ? 'Failed' : 'Succeeded';
  const whole = { phase, ...during([0, Math.max(...steps.map(({ span }) => span?.[1] ?? 20))]) };
  const root = {
    id: name,
    name,
    displayName: name,
    type: 'DAG',
    templateName: 'main',
    children: nodes.map(({ id }) => id),
    ...whole,
  };
  const tasks = steps.map((step) => ({ name: step.name, template: 'work' }));
  return [
    name,
    {
      entrypoint: 'main',
      templates: [
        { name: 'main', dag: { tasks } },
        { name: 'work', ...pod },
        {
          name: 'set',
          containerSet: { containers: ['a', 'b'].map((each) => ({ ...pod.container, name: each })) },
        },
      ],
    },
    { labels: { [`${argo}/phase`]: phase, [`${argo}/completed`]: 'true' } },
    {
      status: {
        ...whole,
        nodes: Object.fromEntries([root, ...nodes].map((node) => [node.id, node])),
        ...status,
      },
    },
  ] as const;
}
