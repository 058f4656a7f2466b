import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { launcher, root, scratchFolder } from './belay.fixture.ts';
import { codeIn, shell } from './guides.fixture.ts';
import { helmEnvironment } from './harness/helm.ts';

/** Leaves `web` as a Helm that was killed does: it waits for a hook that never runs. */
const stuckRelease = `
helm install web ./chart
cp -r chart hanging
kubectl create job hang --image=example.invalid/none --dry-run=client -o yaml |
  kubectl patch --local -f - --type=merge -o yaml \\
    -p '{"metadata": {"annotations": {"helm.sh/hook": "pre-upgrade"}}, "spec": {"suspend": true}}' > hanging/templates/hook.yaml
helm upgrade web ./hanging &
kubectl wait job/hang --for=create --timeout=5m
kill -KILL $!
kubectl delete job hang
`;

test.for([
  ['first-workflow', '', /^uid: [-\da-f]{36}$/m],
  ['unstick-a-release', stuckRelease, /pending-upgrade.*revision 3/s],
  ['upgrade-a-control-plane', '', /api-server +practice +skipped.*scheduler +practice +installed/s],
  ['rotate-certificates', '', /gateway/],
] as const)('the commands of the guide %s work', async ([name, before, output]) => {
  const cwd = scratchFolder();
  cpSync(join(root, 'docs/examples'), cwd, { recursive: true });
  const programs = 'belay() { node "$LAUNCHER" "$@"; }; kubectl() { "$KUBECTL" "$@"; }\n';
  const env = { ...(await helmEnvironment(4, cwd)), LAUNCHER: launcher, KUBECTL: inject('kubectl') };
  const script = programs + before + codeIn(`docs/guides/${name}.md`, 'sh');
  expect(await shell(script, { cwd, env, kubeconfig: inject('kubeconfig') })).toMatch(output);
});
