// The fields that Belay reads of built-in kinds. To read another, add it here.
import type * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import type { Json } from '../json.ts';
import type { Described, FieldsOf } from './fields.ts';
import { condition, narrow, type KubeObject } from './object.ts';

const container = {
  name: 'string',
  image: 'string',
  command: ['string'],
  args: ['string'],
  restartPolicy: 'string',
  restartPolicyRules: [{ action: 'string', exitCodes: { operator: 'string', values: ['int32'] } }],
  env: [{ name: 'string', value: 'string', valueFrom: 'json' }],
  envFrom: ['json'],
  resources: { requests: 'stringMap', limits: 'stringMap' },
  ports: [{ name: 'string', containerPort: 'int32' }],
  volumeMounts: [{ name: 'string', mountPath: 'string' }],
  securityContext: { runAsUser: 'int64' },
} as const satisfies FieldsOf<models.V1Container>;

const podSpec = {
  containers: [container],
  initContainers: [container],
  volumes: [{ name: 'string' }],
  nodeName: 'string',
  restartPolicy: 'string',
  nodeSelector: 'stringMap',
  serviceAccountName: 'string',
  automountServiceAccountToken: 'boolean',
  imagePullSecrets: [{ name: 'string' }],
  activeDeadlineSeconds: 'int64',
  terminationGracePeriodSeconds: 'int64',
  securityContext: { runAsUser: 'int64' },
} as const satisfies FieldsOf<models.V1PodSpec>;

const containerStatus = {
  name: 'string',
  ready: 'boolean',
  state: {
    waiting: { reason: 'string', message: 'string' },
    running: { startedAt: 'time' },
    terminated: {
      exitCode: 'int32',
      reason: 'string',
      message: 'string',
      startedAt: 'time',
      finishedAt: 'time',
    },
  },
  lastState: { terminated: { exitCode: 'int32', reason: 'string', message: 'string' } },
} as const satisfies FieldsOf<models.V1ContainerStatus>;

const pod = {
  spec: podSpec,
  status: {
    phase: 'string',
    reason: 'string',
    message: 'string',
    podIP: 'string',
    startTime: 'time',
    conditions: [condition],
    containerStatuses: [containerStatus],
    initContainerStatuses: [containerStatus],
  },
} as const satisfies FieldsOf<models.V1Pod>;

const workload = {
  spec: {
    replicas: 'int32',
    paused: 'boolean',
    suspend: 'boolean',
    minReadySeconds: 'int32',
    template: { metadata: { labels: 'stringMap', annotations: 'stringMap' }, spec: podSpec },
    updateStrategy: { type: 'string', rollingUpdate: { partition: 'int32' } },
    volumeClaimTemplates: ['json'],
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'string', whenScaled: 'string' },
  },
  status: {
    observedGeneration: 'int64',
    conditions: [condition],
    replicas: 'int32',
    updatedReplicas: 'int32',
    readyReplicas: 'int32',
    availableReplicas: 'int32',
    currentRevision: 'string',
    updateRevision: 'string',
    desiredNumberScheduled: 'int32',
    updatedNumberScheduled: 'int32',
    numberReady: 'int32',
    numberAvailable: 'int32',
    active: 'int32',
    succeeded: 'int32',
    failed: 'int32',
  },
} as const satisfies FieldsOf<
  models.V1Deployment & models.V1ReplicaSet & models.V1DaemonSet & models.V1StatefulSet & models.V1Job
>;

const lease = {
  spec: { holderIdentity: 'string', leaseDurationSeconds: 'int32', acquireTime: 'time', renewTime: 'time' },
} as const satisfies FieldsOf<models.V1Lease>;

export type ContainerStatus = Described<typeof containerStatus>;
export type Pod = KubeObject<Described<typeof pod>>;
/** A Deployment, ReplicaSet, DaemonSet, StatefulSet or Job. Each has only some of the fields. */
export type Workload = KubeObject<Described<typeof workload>>;
export type LeaseObject = KubeObject<Described<typeof lease>>;

export const asPod = (value: Json | undefined): Pod => narrow(value, pod);
export const asWorkload = (value: Json | undefined): Workload => narrow(value, workload);
export const asLease = (value: Json | undefined): LeaseObject => narrow(value, lease);
