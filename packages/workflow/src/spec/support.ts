/** Argo's fields that Belay knows and does not act on. Each stops the run before anything starts. */
export const support = {
  spec: [
    'artifactGC',
    'artifactRepositoryRef',
    'archiveLogs',
    'executorPlugins',
    'metrics',
    'podDisruptionBudget',
    'synchronization',
    'templateDefaults',
    'volumeClaimGC',
    'volumeClaimTemplates',
    'workflowMetadata',
    'workflowTemplateRef',
  ],
  template: [
    'archiveLocation',
    'containerSet',
    'daemon',
    'data',
    'failFast',
    'http',
    'memoize',
    'metrics',
    'pendingTimeout',
    'synchronization',
  ],
  step: ['inline', 'templateRef', 'when', 'withItems', 'withParam', 'withSequence'],
  dag: ['target'],
  hook: ['expression', 'templateRef'],
  resource: ['manifestFrom'],
  retryStrategy: ['affinity', 'expression'],
  parameters: ['artifacts'],
  outputs: ['artifacts', 'exitCode', 'result'],
  parameter: ['valueFrom'],
  valueFrom: ['configMapKeyRef', 'event', 'expression', 'supplied'],
} as const;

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
