/** Argo's fields that Belay knows and does not act on. Validation refuses each by name. */
export const unsupportedFields = {
  spec: ['executorPlugins'],
  lock: ['database'],
  /** An input's or an argument's `valueFrom`. */
  source: ['event', 'expression', 'jqFilter', 'jsonPath', 'parameter', 'path'],
  location: ['hdfs', 'plugin'],
  http: ['saveStreamViaFile'],
  encryption: ['serverSideCustomerKeySecret'],
  oss: ['lifecycleRule', 'useSDKCreds'],
  outputs: ['exitCode', 'result'],
  /** An output's. */
  valueFrom: ['configMapKeyRef', 'event'],
} as const;

/** Only in these does `false` mean unset. Anywhere else it is a value, as in `when: false`. */
const switches = ['daemon', 'failFast', 'hostNetwork', 'saveStreamViaFile', 'suspend', 'useSDKCreds'];
/** Present with an empty value, these still mean something. */
const meaningfulWhenEmpty = ['supplied', 'suspend', 'withItems', 'withSequence'];

/** The fields that are set, without the empty values that Argo's CLI writes for those that never were. */
export function givenFields(object: object | undefined): string[] {
  return Object.entries(object ?? {}).flatMap(([name, value]) => (isZeroValue(name, value) ? [] : [name]));
}

function isZeroValue(name: string, value: unknown): boolean {
  if (value === false) return switches.includes(name);
  if (typeof value !== 'object') return value === undefined || value === '';
  return Object.keys(value ?? {}).length === 0 && !meaningfulWhenEmpty.includes(name);
}
