import { expect } from 'vitest';
import { eventually } from '../../harness/assertions.fixture.ts';
import type { TestRelease } from './release.fixture.ts';

/** Lets the user `deployer` do anything to these resources in the namespace. Resolves to the flag that acts as them. */
export async function grant(release: TestRelease, resources: readonly [string, ...string[]]) {
  const metadata = { name: 'deployer' };
  await release.create('rbac.authorization.k8s.io/v1:roles', {
    metadata,
    rules: [{ apiGroups: ['*'], resources: [...resources], verbs: ['*'] }],
  });
  await release.create('rbac.authorization.k8s.io/v1:rolebindings', {
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', ...metadata },
    subjects: [{ kind: 'User', ...metadata }],
  });
  const resourceAttributes = { namespace: release.namespace, verb: 'get', resource: resources[0] };
  await eventually(async () => {
    const review = await release.create('/apis/authorization.k8s.io/v1/subjectaccessreviews', {
      spec: { user: 'deployer', resourceAttributes },
    });
    expect(review.status.allowed).toBe(true);
  });
  return '--kube-as-user=deployer';
}
