import { expect, test } from 'vitest';
import { codeIn } from './page.fixture.ts';
import { examplesWorkspace } from './shell.fixture.ts';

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
  ['first-workflow', codeIn('docs/guides/first-workflow.md', 'sh'), /^uid: [-\da-f]{36}$/m],
  [
    'unstick-a-release',
    stuckRelease + codeIn('docs/guides/unstick-a-release.md', 'sh'),
    /pending-upgrade.*revision 3/s,
  ],
  [
    'upgrade-a-control-plane',
    codeIn('docs/guides/upgrade-a-control-plane.md', 'sh'),
    /api-server +practice +skipped.*scheduler +practice +installed/s,
  ],
  ['rotate-certificates', codeIn('docs/guides/rotate-certificates.md', 'sh'), /gateway/],
] as const)('the commands of the guide %s work', async ([, script, output], context) => {
  const { run } = await examplesWorkspace(context);
  expect(await run(script)).toMatch(output);
});
