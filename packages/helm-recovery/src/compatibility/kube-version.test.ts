import { expect, test } from 'vitest';
import { presentVersion, targetVersion } from './kube-version.ts';
import { removalOf, successorsOf } from './removed-apis.ts';

test.for([
  ['1.34', 'v1.21.2', '1.34.999', ''],
  ['v1.34', 'v1.21.2+k3s1', '1.34.999', ''],
  ['1.34.x', 'v1.21.2-eks-1', '1.34.999', 'eks-1'],
  ['1.34+', 'v1.34.3', '1.34.3', ''],
  ['1.34.3', 'unusual', '1.34.3', ''],
  ['1.34.3-eks-123', 'v1.21.2', '1.34.3', 'eks-123'],
  ['V1.34.3-gke.100+abc', 'v1.21.2-gke.1', '1.34.3', 'gke.100'],
])('%s, asked of %s, is %s', ([text = '', present = '', numbers, prerelease]) => {
  const target = targetVersion(text, presentVersion(present));
  expect([target.numbers.join('.'), target.prerelease]).toEqual([numbers, prerelease]);
});

test.for([
  ['', 'not a version'],
  ['34', 'not a version'],
  ['latest', 'not a version'],
  ['1.3', 'unknown'],
  ['1.99', 'unknown'],
  ['2.34', 'unknown'],
  ['1.20', 'already runs'],
])("'%s' is refused: %s", ([text = '', reason]) => {
  expect(() => targetVersion(text, presentVersion('v1.21.2'))).toThrow(reason);
});

test.for([
  ['autoscaling/v2beta1', 'HorizontalPodAutoscaler', 'autoscaling/v2 autoscaling/v2beta2'],
  ['extensions/v1beta1', 'Ingress', 'networking.k8s.io/v1'],
  ['policy/v1beta1', 'PodSecurityPolicy', ''],
])('the successors of %s %s are: %s', ([apiVersion = '', kind = '', expected]) => {
  const removal = removalOf({ apiVersion, kind });
  expect(
    removal &&
      successorsOf(removal)
        .map((api) => api.apiVersion)
        .join(' '),
  ).toBe(expected);
});
