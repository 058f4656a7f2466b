// Objects in APIs that Kubernetes 1.21 serves and 1.34 does not, with the fields that differ in their successors.

const object = (apiVersion: string, kind: string, name: string, body: object) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...body,
});

export const ingress = (apiVersion: string) =>
  object(apiVersion, 'Ingress', 'web', {
    spec: {
      backend: { serviceName: 'fallback', servicePort: 80 },
      rules: [{ http: { paths: [{ path: '/', backend: { serviceName: 'web', servicePort: 'http' } }] } }],
    },
  });

export const autoscaler = object('autoscaling/v2beta1', 'HorizontalPodAutoscaler', 'web', {
  spec: {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
    maxReplicas: 3,
    metrics: [
      { type: 'Resource', resource: { name: 'memory', targetAverageValue: '1Gi' } },
      { type: 'Pods', pods: { metricName: 'load', targetAverageValue: '2' } },
      {
        type: 'Object',
        object: { target: { kind: 'Service', name: 'web' }, metricName: 'hits', targetValue: '9' },
      },
      {
        type: 'External',
        external: { metricName: 'queue', metricSelector: { matchLabels: { a: 'b' } }, targetValue: '5' },
      },
      { type: 'Resource', resource: { name: 'cpu', targetAverageUtilization: 60 } },
    ],
  },
});

export const role = (name: string, hook?: string) => ({
  ...object('rbac.authorization.k8s.io/v1beta1', 'Role', name, { rules: [] }),
  ...(hook && { metadata: { name, annotations: { 'helm.sh/hook': hook } } }),
});

const anyone = { rule: 'RunAsAny' };
const pod = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'none' }] } };

/** Each has a successor in its own group that 1.21 serves too, except the PodSecurityPolicy. `id` names those outside a namespace. */
export const movable = (id: string) => [
  ingress('networking.k8s.io/v1beta1'),
  object('policy/v1beta1', 'PodDisruptionBudget', 'web', { spec: { minAvailable: 1, selector: {} } }),
  object('batch/v1beta1', 'CronJob', 'web', {
    spec: { schedule: '0 0 1 1 *', suspend: true, jobTemplate: { spec: { template: pod } } },
  }),
  // It has no rules, so the server never calls it.
  object('admissionregistration.k8s.io/v1beta1', 'ValidatingWebhookConfiguration', id, {
    webhooks: [{ name: 'a.belay.test', clientConfig: { url: 'https://127.0.0.1:1' }, sideEffects: 'None' }],
  }),
  object('apiextensions.k8s.io/v1beta1', 'CustomResourceDefinition', `notes.${id}.test`, {
    spec: {
      group: `${id}.test`,
      version: 'v1',
      scope: 'Namespaced',
      names: { kind: 'Note', plural: 'notes' },
      additionalPrinterColumns: [{ name: 'Text', type: 'string', JSONPath: '.spec.text' }],
      validation: {
        openAPIV3Schema: {
          properties: { metadata: { type: 'object' }, spec: { properties: { text: { type: 'string' } } } },
        },
      },
    },
  }),
  object('policy/v1beta1', 'PodSecurityPolicy', id, {
    spec: { seLinux: anyone, runAsUser: anyone, supplementalGroups: anyone, fsGroup: anyone },
  }),
];
