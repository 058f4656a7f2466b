import { expect, test } from 'vitest';
import { readKubeVersion } from './kube-version.ts';
import { satisfies } from './version-constraint.ts';

// Each verdict is Helm's own.
test.for([
  ['>=1.19', '1.19.0 1.34.3 1.34.3+k3s1', '1.18.9 1.34.3-eks-123'],
  ['>= 1.19-0', '1.19.0-gke.1 1.34.3-eks-123', '1.18.9-eks-1'],
  ['>=1.19-0, <1.25', '1.24.9-eks-1 1.25.0-eks-1', '1.25.0 1.25.1-eks-1'],
  ['>=1.19.0-0 <1.25.0-0', '1.24.9', '1.25.0-eks-1'],
  ['<=1.25', '1.25.16', '1.26.0'],
  ['<=1.25.0', '1.25.0', '1.25.1'],
  ['>1.25', '1.26.0', '1.25.16'],
  ['1.19 - 1.22', '1.19.0 1.22.17', '1.18.9 1.23.0'],
  ['1.21.x || ~1.30.2', '1.21.14 1.30.2 1.30.9', '1.22.0 1.30.1 1.31.0'],
  ['^1.8.0-0', '1.34.3-eks-123', ''],
  ['~> v1', '1.34.3', ''],
  ['>=1.20 !=1.25.x', '1.26.0', '1.25.3'],
  ['=1.34.3', '1.34.3', '1.34.2'],
  ['>=1.30.0-gke.20', '1.30.0-gke.100 1.30.0', '1.30.0-gke.3 1.30.0-eks.50'],
  ['*', '1.34.3', '1.34.3-eks-123'],
  ['>=1.19 && <2', '', '1.34.3'],
  ['>=1.19 ||', '', '1.34.3'],
  ['>=1.19,', '', '1.34.3'],
])('%s accepts %s, and refuses %s', ([constraint = '', accepted = '', refused = '']) => {
  const versions = `${accepted} ${refused}`.split(' ').filter(Boolean);
  expect(versions.filter((text) => satisfies(readKubeVersion(text), constraint)).join(' ')).toBe(accepted);
});
