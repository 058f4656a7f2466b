import { isJsonObject, parseJson, parseYaml, type JsonObject } from '@belay/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readiness } from '../index.ts';

function objectOf(type: string, fields: string): JsonObject {
  const [apiVersion, kind] = type.split(' ');
  const value = parseYaml(`{${fields}}`)[0]?.value;
  return { apiVersion, kind, metadata: { generation: 2 }, ...(isJsonObject(value) ? value : {}) };
}

const condition = (type: string, status: string, more = '') =>
  `status: {conditions: [{type: ${type}, status: "${status}", ${more}}]}`;

const allTrue = (...types: string[]) =>
  `status: {conditions: [${types.map((type) => `{type: ${type}, status: "True"}`).join()}]}`;

/** The counters are replicas, updated, ready and available. */
function rollout(spec: string, [all, updated, ready, available]: number[], more = '') {
  const counters = `replicas: ${all}, updatedReplicas: ${updated}, readyReplicas: ${ready}, availableReplicas: ${available}`;
  return `spec: {${spec}}, status: {observedGeneration: 2, ${counters}, ${more}}`;
}

function daemons([desired, updated, ready, available]: number[], strategy = 'RollingUpdate') {
  const counters = `desiredNumberScheduled: ${desired}, updatedNumberScheduled: ${updated}, numberReady: ${ready}, numberAvailable: ${available}`;
  return `spec: {updateStrategy: {type: ${strategy}}}, status: {observedGeneration: 2, ${counters}}`;
}

const late = 'conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]';
const revising = 'currentRevision: a, updateRevision: b';
const partition = (at: number) => `replicas: 3, updateStrategy: {rollingUpdate: {partition: ${at}}}`;

const cases: Record<string, [state: string, reason: string, fields: string][]> = {
  'apps/v1 Deployment': [
    ['ready', '3 of 3 replicas are ready', rollout('replicas: 3', [3, 3, 3, 3])],
    ['ready', '0 of 0', rollout('replicas: 0', [0, 0, 0, 0])],
    ['ready', '1 of 1', rollout('paused: true', [1, 1, 1, 1])],
    ['pending', 'has not seen it', 'spec: {replicas: 0}, status: {}'],
    ['pending', '1 of 3 replicas are updated', rollout('replicas: 3', [4, 1, 3, 3])],
    ['pending', '1 old replica is still running', rollout('replicas: 3', [4, 3, 3, 3])],
    ['pending', '1 of 3 replicas are ready', rollout('replicas: 3', [3, 3, 1, 1])],
    ['pending', '2 of 3 replicas are available', rollout('replicas: 3', [3, 3, 3, 2])],
    ['pending', 'scaling down from 2 to 0', rollout('replicas: 0', [2, 2, 2, 2])],
    ['pending', 'paused', rollout('paused: true', [1, 0, 1, 1], late)],
    [
      'pending',
      'quota',
      rollout('', [0, 0, 0, 0], 'conditions: [{type: ReplicaFailure, status: "True", message: quota}]'),
    ],
    ['pending', 'stale', `status: {observedGeneration: 1, ${late}}`],
    ['failed', 'progress deadline', rollout('', [1, 1, 0, 0], late)],
  ],
  'apps/v1 StatefulSet': [
    ['ready', '3 of 3', rollout(partition(0), [3, 3, 3, 0])],
    ['ready', '3 of 3', rollout(partition(2), [3, 1, 3, 3], revising)],
    ['ready', '3 of 3', rollout(partition(5), [3, 0, 3, 3], revising)],
    ['ready', '1 of 1', rollout('updateStrategy: {type: OnDelete}', [1, 0, 1, 1], revising)],
    ['ready', '0 of 0', rollout('replicas: 0', [0, 0, 0, 0], revising)],
    ['pending', '1 of 2 replicas are updated', rollout(partition(1), [3, 1, 3, 3], revising)],
    ['pending', '2 of 3 replicas are ready', rollout(partition(0), [3, 3, 2, 2])],
    ['pending', 'not current', rollout(partition(0), [3, 3, 3, 3], revising)],
    ['pending', 'available', rollout('minReadySeconds: 5', [1, 1, 1, 0])],
    ['pending', 'scaling down', rollout('', [2, 2, 2, 2])],
  ],
  'apps/v1 DaemonSet': [
    ['ready', '1 of 1', daemons([1, 1, 1, 1])],
    ['ready', '0 of 0', daemons([0, 0, 0, 0])],
    ['ready', '1 of 1', daemons([1, 0, 1, 1], 'OnDelete')],
    ['pending', '0 of 1 pods are updated', daemons([1, 0, 1, 1])],
    ['pending', '0 of 1 pods are ready', daemons([1, 1, 0, 0])],
    ['pending', '0 of 1 pods are available', daemons([1, 1, 1, 0])],
    ['pending', 'has not seen it', 'status: {desiredNumberScheduled: 0, numberReady: 0}'],
  ],
  'apps/v1 ReplicaSet': [
    ['ready', '2 of 2', rollout('replicas: 2', [2, 0, 2, 2])],
    ['pending', '1 of 2', rollout('replicas: 2', [2, 0, 1, 1])],
  ],
  'batch/v1 Job': [
    ['ready', 'complete', condition('Complete', 'True')],
    ['pending', '1 active, 0 succeeded, 2 failed', 'status: {active: 1, failed: 2}'],
    ['pending', 'suspended', 'spec: {suspend: true}'],
    ['pending', 'not complete', condition('Failed', 'False')],
    ['failed', 'Backoff: a b', condition('Failed', 'True', 'reason: Backoff, message: "a\\nb"')],
    ['failed', 'failed', condition('FailureTarget', 'True')],
  ],
  'v1 Pod': [
    ['ready', 'ready', condition('Ready', 'True')],
    ['ready', 'succeeded', 'status: {phase: Succeeded}'],
    ['pending', 'phase Running', 'status: {phase: Running}'],
    ['pending', 'not scheduled: Unschedulable', condition('PodScheduled', 'False', 'reason: Unschedulable')],
    [
      'pending',
      'web is waiting: Pull',
      'status: {containerStatuses: [{name: web, state: {waiting: {reason: Pull}}}]}',
    ],
    [
      'failed',
      'web exited with 3',
      'status: {phase: Failed, containerStatuses: [{name: web, state: {terminated: {exitCode: 3}}}]}',
    ],
  ],
  'v1 PersistentVolumeClaim': [
    ['ready', 'Bound', 'status: {phase: Bound}'],
    ['pending', 'Pending', 'status: {phase: Pending}'],
    ['failed', 'Lost', 'status: {phase: Lost}'],
  ],
  'v1 PersistentVolume': [
    ['ready', 'Available', 'status: {phase: Available}'],
    ['pending', 'Released', 'status: {phase: Released}'],
    ['failed', 'Failed', 'status: {phase: Failed}'],
  ],
  'v1 Namespace': [
    ['ready', 'Active', 'status: {phase: Active}'],
    ['pending', 'being deleted', 'metadata: {deletionTimestamp: now}, status: {phase: Active}'],
  ],
  'v1 Service': [
    ['ready', 'exists', 'spec: {type: ClusterIP}'],
    [
      'ready',
      'has an address',
      'spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{hostname: a}]}}',
    ],
    ['pending', 'no address', 'spec: {type: LoadBalancer}, status: {loadBalancer: {}}'],
  ],
  'networking.k8s.io/v1 Ingress': [['pending', 'no address', '']],
  'apiextensions.k8s.io/v1 CustomResourceDefinition': [
    ['ready', 'established', condition('Established', 'True')],
    ['pending', 'not established', 'status: {conditions: null}'],
    ['failed', 'refused: KindConflict', condition('NamesAccepted', 'False', 'reason: KindConflict')],
  ],
  'apiregistration.k8s.io/v1 APIService': [
    ['ready', 'Available is True', condition('Available', 'True')],
    ['pending', 'MissingEndpoints', condition('Available', 'False', 'reason: MissingEndpoints')],
  ],
  'autoscaling/v2 HorizontalPodAutoscaler': [
    ['ready', 'exists', ''],
    ['ready', 'exists', condition('ScalingActive', 'False')],
    ['failed', 'stalled', condition('Stalled', 'True')],
  ],
  'certificates.k8s.io/v1 CertificateSigningRequest': [['ready', 'exists', '']],
  'networking.k8s.io/v1 ServiceCIDR': [['pending', 'Ready is False', condition('Ready', 'False')]],
  'gateway.networking.k8s.io/v1 Gateway': [['pending', 'no Ready condition yet', '']],
  'v1 Node': [
    ['pending', 'no Ready condition yet', ''],
    ['ready', 'Ready is True', condition('Ready', 'True')],
  ],
  'v1 ConfigMap': [['ready', 'exists', '']],
  'rbac.authorization.k8s.io/v1 Role': [['ready', 'exists', '']],
  'serving.knative.dev/v1 Service': [
    ['ready', 'Ready is True', condition('Ready', 'True')],
    [
      'ready',
      'Ready is True',
      'status: {observedGeneration: "1", conditions: [{type: Ready, status: "True"}]}',
    ],
    ['pending', 'no Ready condition yet', ''],
    ['pending', 'Ready is False: Cold', condition('Ready', 'False', 'reason: Cold')],
    ['pending', 'Ready condition is stale', condition('Ready', 'True', 'observedGeneration: 1')],
    ['pending', 'Stalled condition is stale', condition('Stalled', 'True', 'observedGeneration: 1')],
    ['failed', 'stalled', condition('Stalled', 'True')],
    ['failed', 'stalled', allTrue('Ready', 'Stalled', 'Reconciling')],
    ['pending', 'being reconciled', allTrue('Ready', 'Reconciling', 'Stalled')],
    ['ready', 'gives no Ready condition', condition('Reconciling', 'False')],
    ['ready', 'gives no Ready condition', allTrue('Accepted', 'Programmed')],
    ['ready', 'gives no Ready condition', 'status: {observedGeneration: 2}'],
    ['pending', 'no Ready condition yet', condition('Accepted', 'Unknown')],
    ['pending', 'no Ready condition yet', condition('Accepted', 'True', 'observedGeneration: 1')],
  ],
};

describe.each(Object.entries(cases))('%s', (type, rows) => {
  test.each(rows)('is %s: %s', (state, reason, fields) => {
    expect(readiness(objectOf(type, fields))).toEqual({ state, reason: expect.stringContaining(reason) });
  });
});

test('a status of any shape gets a one-line answer', () => {
  const keys = fc.constantFrom(
    'conditions',
    'phase',
    'replicas',
    'observedGeneration',
    'containerStatuses',
    'message',
  );
  const part = fc.dictionary(keys, fc.json({ maxDepth: 2, stringUnit: 'binary-ascii' }).map(parseJson));
  fc.assert(
    fc.property(fc.constantFrom(...Object.keys(cases)), part, part, (type, spec, status) => {
      expect(readiness({ ...objectOf(type, ''), spec, status }).reason).toMatch(/^.+$/);
    }),
    { seed: 3, numRuns: 1000 },
  );
});
