import { expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { belay, fileWith } from '../../harness/belay.fixture.ts';

const plan = { apiVersion: 'belay/v1', kind: 'UpgradePlan', components: [{ name: 'a', chart: './a' }] };
const plans: Record<string, object> = {
  PLAN: plan,
  FLEET: { ...plan, clusters: [{ context: 'a', namespace: 'own' }, { context: 'b' }] },
};

test.for([
  [
    'wait pod/x --for ready() --context a --context b',
    'this acts on one cluster, and --context names a and b',
  ],
  ['--context a certs --context a rotate --plan PLAN --context b', 'names a and b'],
  ['upgrade web ./chart --context a --context b', 'names a and b'],
  ['upgrade --plan PLAN --context a --context b', 'names a and b'],
  ['upgrade --plan PLAN --wave first', "--wave is for a plan that has 'clusters'"],
  ['upgrade --plan FLEET --kube-context c', "no cluster of the plan has the context 'c'"],
  ['upgrade --plan FLEET -n other', 'the cluster a is for the namespace own'],
  ['releases --context a --context b --kube-token t', 'would be used for all'],
  ['certs rotate --plan FLEET --context a', 'is the plan of a fleet'],
])('belay %s is refused', async ([line = '', message = '']) => {
  const args = line.split(' ').map((word) => (plans[word] ? fileWith(JSON.stringify(plans[word])) : word));
  expect((await expectExit(2, belay(args))).stderr).toContain(message);
});
