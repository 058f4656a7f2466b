/** Argo's fields that Belay knows and does not act on. Validation refuses each by name. */
export const unsupportedFields = {
  spec: ['archiveLogs', 'artifactGC', 'artifactRepositoryRef', 'executorPlugins', 'metrics'],
  template: ['archiveLocation', 'containerSet', 'data', 'memoize', 'metrics'],
  lock: ['database'],
  /** An input's or an argument's `valueFrom`. */
  source: ['event', 'expression', 'jqFilter', 'jsonPath', 'parameter', 'path'],
  artifact: [
    'archiveLogs',
    'artifactGC',
    'artifactory',
    'azure',
    'deleted',
    'fromExpression',
    'gcs',
    'git',
    'globalName',
    'hdfs',
    'oss',
    'plugin',
    's3',
    'subPath',
  ],
  download: ['saveStreamViaFile'],
  auth: ['clientCert', 'oauth2'],
  archive: ['zip'],
  outputs: ['artifacts', 'exitCode', 'result'],
  /** An output's. */
  valueFrom: ['configMapKeyRef', 'event'],
} as const;

/** Only in these does `false` mean unset. Anywhere else it is a value, as in `when: false`. */
const switches = [
  'archiveLogs',
  'daemon',
  'deleted',
  'failFast',
  'hostNetwork',
  'saveStreamViaFile',
  'suspend',
];
/** Present with an empty value, these still mean something. */
const meaningfulWhenEmpty = ['supplied', 'suspend', 'withItems', 'withSequence', 'zip'];

/** The fields that are set, without the empty values that Argo's CLI writes for those that never were. */
export function givenFields(object: object | undefined): string[] {
  return Object.entries(object ?? {}).flatMap(([name, value]) => (isZeroValue(name, value) ? [] : [name]));
}

function isZeroValue(name: string, value: unknown): boolean {
  if (value === false) return switches.includes(name);
  if (typeof value !== 'object') return value === undefined || value === '';
  return Object.keys(value ?? {}).length === 0 && !meaningfulWhenEmpty.includes(name);
}
