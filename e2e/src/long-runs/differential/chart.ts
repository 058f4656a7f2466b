import type { DryRunFault } from './dry-run-faults.ts';
import { helmignore, links, unusualFiles } from './files.ts';
import type { Operation, Scenario } from './scenario.ts';
import { SeededRandom } from './seeded-random.ts';
import { archive, chartFile, subcharts, type ChartOptions, type ChartPart } from './subcharts.ts';
import {
  claim,
  configMap,
  crd,
  groupOf,
  hooks,
  inventory,
  object,
  role,
  when,
  workload,
} from './templates.ts';
import { file, under, type Tree } from './tree.ts';

/** What a user would have in a folder, and the arguments that name the chart and values in it. */
export interface ChartInputs {
  readonly tree: Tree;
  readonly args: readonly string[];
}

export interface InputsRequest {
  readonly operation: Operation;
  readonly namespace: string;
  readonly fault?: DryRunFault | undefined;
}

/** The scenario's chart and values for one operation. Only the API group of the CRDs depends on the namespace. */
export function inputsOf(
  { seed, features }: Scenario,
  { operation, namespace, fault }: InputsRequest,
): ChartInputs {
  const edition = operation === 'install' ? 1 : 2;
  const random = new SeededRandom(seed).child('chart');
  const options: ChartOptions = { has: (feature) => features.has(feature), random, edition };
  const parts: ChartPart[] = [
    { tree: { ...ownObjects(options), ...ownFiles(options), ...customKinds(options, namespace) } },
    ...subcharts(options),
  ];
  const dependencies = parts.flatMap((part) => part.dependencies ?? []);
  const version = random.chance('new version') ? `1.${edition}.0` : '1.0.0';
  const chart = under('app', {
    'Chart.yaml': chartFile('app', version, { dependencies, ...fault?.chart }),
    'values.yaml': file(`colour: grey\nonlyIn${edition}: true\n`),
    ...Object.fromEntries(parts.flatMap((part) => Object.entries(part.tree))),
    ...fault?.tree,
  });
  const values = {
    global: { region: random.pick(`region ${edition}`, ['north', 'south']) },
    ...Object.fromEntries(parts.flatMap((part) => Object.entries(part.values ?? {}))),
  };
  const colour = random.pick(`colour ${edition}`, [undefined, 'green', 'violet']);
  const packed = options.has('given as an archive');
  return {
    tree: {
      ...(packed ? { 'app.tgz': archive(options, 'app', chart) } : chart),
      'values.json': file(JSON.stringify(values)),
    },
    args: [
      packed ? './app.tgz' : './app',
      '--values=values.json',
      ...(colour ? [`--set=colour=${colour}`] : []),
    ],
  };
}

function ownObjects({ has, random, edition }: ChartOptions): Tree {
  const keep = { annotations: { 'helm.sh/resource-policy': 'keep' } };
  const only = `only-in-${edition}`;
  const templates = {
    inventory,
    workload: workload(edition),
    [only]: configMap(only) + role(only),
    abandoned: when('.Values.abandoned', configMap('abandoned') + role('abandoned')),
    ...(has('IsInstall and IsUpgrade') && {
      verb:
        when('.Release.IsInstall', configMap('is-install')) +
        when('.Release.IsUpgrade', configMap('is-upgrade')),
    }),
    ...(has('keep') && {
      keep: configMap(`kept-${only}`, {}, keep) + (has('claims') ? claim(`kept-${only}`, keep) : ''),
    }),
    ...(has('claims') && { claims: claim('data', { labels: { edition: `${edition}` } }) + claim(only) }),
  };
  return {
    ...Object.fromEntries(
      Object.entries(templates).map(([name, text]) => [`templates/${name}.yaml`, file(text)]),
    ),
    'templates/NOTES.txt': file('Installed {{ .Release.Name }}.'),
    ...(has('hooks') && hooks(random, edition, 0.7)),
  };
}

function ownFiles({ has, random, edition }: ChartOptions): Tree {
  const stamp = `edition ${edition}`;
  return {
    ...unusualFiles(has, stamp),
    ...links(has, stamp),
    ...(has('helmignore') && helmignore(has, random.child(stamp))),
  };
}

/** Helm installs `crds/` once and never changes it, while a templated CRD is an object like any other. */
function customKinds({ has, random, edition }: ChartOptions, namespace: string): Tree {
  const instance = (kind: string): string =>
    object(`${kind} ${groupOf(namespace)}/v1`, kind.toLowerCase(), { size: edition });
  return {
    ...(has('crds folder') && {
      'crds/widget.yaml': file(crd('Widget', namespace, edition)),
      ...(edition === 2 && { 'crds/latecomer.yaml': file(crd('Latecomer', namespace, edition)) }),
      ...(random.chance('widget', 0.7) && { 'templates/widget.yaml': file(instance('Widget')) }),
    }),
    ...(has('templated CRD') && {
      'templates/gadget.yaml': file(
        crd('Gadget', namespace, edition) + (edition === 2 ? instance('Gadget') : ''),
      ),
    }),
  };
}
