// Mistakes to try in a dry run. None has an expected verdict: plain Helm's verdict is the expected one.
import { configMap, object } from './templates.ts';
import { file, type Tree } from './tree.ts';

export interface DryRunFault {
  /** More files for the chart, and more fields for its Chart.yaml. */
  readonly tree?: Tree;
  readonly chart?: object;
  readonly flags?: readonly string[];
  /** The name of a ConfigMap that someone else has made. */
  readonly taken?: string;
  readonly inMissingNamespace?: boolean;
  /** Where Helm's refusal has these words, Belay's must have them too. */
  readonly reason?: string;
}

const template = (text: string): Tree => ({ 'templates/fault.yaml': file(text) });
const collision = { tree: template(configMap('taken')), taken: 'app-taken' };

export const dryRunFaults = {
  none: {},
  "someone else's object": { ...collision, reason: 'invalid ownership metadata' },
  "someone else's object, with --take-ownership": { ...collision, flags: ['--take-ownership'] },
  'unserved API': {
    tree: template(object('PodSecurityPolicy policy/v1beta1', 'gone')),
    reason: 'no matches for kind',
  },
  'failed required': {
    tree: template('{{ required "a licence is needed" .Values.licence }}'),
    reason: 'a licence is needed',
  },
  'values schema violation': {
    tree: { 'values.schema.json': file(JSON.stringify({ properties: { colour: { type: 'integer' } } })) },
    reason: 'specifications of the schema',
  },
  'unknown field': { tree: template(object('ConfigMap', 'odd', { unheardOf: true })), reason: 'unheardOf' },
  'invalid name': { tree: template(configMap('Not_A_Name')), reason: 'RFC 1123' },
  kubeVersion: { chart: { kubeVersion: '<1.10.0' }, reason: 'requires kubeVersion' },
  'missing namespace': { inMissingNamespace: true, reason: 'not found' },
  'missing namespace, with --create-namespace': { inMissingNamespace: true, flags: ['--create-namespace'] },
} as const satisfies Record<string, DryRunFault>;

export type DryRunFaultName = keyof typeof dryRunFaults;
export const dryRunFaultNames = Object.keys(dryRunFaults).filter(
  (name): name is DryRunFaultName => name in dryRunFaults,
);
