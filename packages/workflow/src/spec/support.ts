/**
 * Argo's fields that Belay knows and does not act on. A `refused` one would change what the workflow does,
 * so it stops the run before anything starts. An `idle` one concerns only pods or a stored Workflow, and
 * gets a warning.
 */
const podPlacement = [
  'affinity',
  'automountServiceAccountToken',
  'executor',
  'hostAliases',
  'nodeSelector',
  'podResources',
  'schedulerName',
  'securityContext',
  'tolerations',
] as const;

export const support = {
  spec: {
    refused: [
      'artifactGC',
      'artifactRepositoryRef',
      'archiveLogs',
      'executorPlugins',
      'metrics',
      'podSpecPatch',
      'resourceClaims',
      'suspend',
      'synchronization',
      'templateDefaults',
      'volumeClaimGC',
      'volumeClaimTemplates',
      'volumes',
      'workflowMetadata',
      'workflowTemplateRef',
    ],
    idle: [
      ...podPlacement,
      'dnsConfig',
      'dnsPolicy',
      'hostNetwork',
      'imagePullSecrets',
      'podDisruptionBudget',
      'podGC',
      'podMetadata',
      'podPriority',
      'podPriorityClassName',
      'ttlStrategy',
    ],
  },
  template: {
    refused: [
      'archiveLocation',
      'container',
      'containerSet',
      'daemon',
      'data',
      'failFast',
      'http',
      'initContainers',
      'memoize',
      'metrics',
      'podSpecPatch',
      'resourceClaims',
      'script',
      'sidecars',
      'synchronization',
      'volumes',
    ],
    idle: [...podPlacement, 'metadata', 'pendingTimeout', 'priority', 'priorityClassName'],
  },
  step: { refused: ['inline', 'templateRef', 'when', 'withItems', 'withParam', 'withSequence'], idle: [] },
  dag: { refused: ['target'], idle: [] },
  hook: { refused: ['expression', 'templateRef'], idle: [] },
  resource: { refused: ['manifestFrom'], idle: [] },
  retryStrategy: { refused: ['expression'], idle: ['affinity'] },
  parameters: { refused: ['artifacts'], idle: [] },
  outputs: { refused: ['artifacts', 'exitCode', 'result'], idle: [] },
  parameter: { refused: ['valueFrom'], idle: [] },
  valueFrom: { refused: ['configMapKeyRef', 'event', 'expression', 'path', 'supplied'], idle: [] },
} as const;

export interface Support {
  readonly refused: readonly string[];
  readonly idle: readonly string[];
}

/** Only in these does `false` mean unset. Anywhere else it is a value, as in `when: false`. */
const switches = ['archiveLogs', 'daemon', 'failFast', 'hostNetwork', 'suspend'];
/** Present with an empty value, these still mean something. */
const meaningfulWhenEmpty = ['supplied', 'withItems', 'withSequence'];

/** The fields that are set, without the empty values that Argo's CLI writes for those that never were. */
export function givenFields(object: object | undefined): string[] {
  return Object.entries(object ?? {}).flatMap(([name, value]) => (isFiller(name, value) ? [] : [name]));
}

function isFiller(name: string, value: unknown): boolean {
  if (value === false) return switches.includes(name);
  if (typeof value !== 'object') return value === undefined || value === '';
  return Object.keys(value ?? {}).length === 0 && !meaningfulWhenEmpty.includes(name);
}
