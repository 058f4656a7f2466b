import { Dice } from './dice.ts';
import type { DryRunFault } from './dry-run-faults.ts';
import { helmignore, links, unusualFiles } from './files.ts';
import type { Scenario, Stage } from './scenario.ts';
import { archive, chartFile, subcharts, type Part, type Recipe } from './subcharts.ts';
import {
  claim,
  configMap,
  definition,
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
export interface Inputs {
  readonly tree: Tree;
  readonly args: readonly string[];
}

export interface Variant {
  readonly stage: Stage;
  readonly namespace: string;
  readonly fault?: DryRunFault | undefined;
}

/** The scenario's chart and values for one stage. Two namespaces get the same, but for the API group of the CRDs. */
export function inputsOf({ seed, features }: Scenario, { stage, namespace, fault }: Variant): Inputs {
  const edition = stage === 'install' ? 1 : 2;
  const dice = new Dice(seed).within('chart');
  const recipe: Recipe = { has: (feature) => features.has(feature), dice, edition };
  const parts: Part[] = [
    { tree: { ...ownObjects(recipe), ...ownFiles(recipe), ...customKinds(recipe, namespace) } },
    ...subcharts(recipe),
  ];
  const dependencies = parts.flatMap((part) => part.dependencies ?? []);
  const version = dice.chance('new version') ? `1.${edition}.0` : '1.0.0';
  const chart = under('app', {
    'Chart.yaml': chartFile('app', version, { dependencies, ...fault?.chart }),
    'values.yaml': file(`colour: grey\nonlyIn${edition}: true\n`),
    ...Object.fromEntries(parts.flatMap((part) => Object.entries(part.tree))),
    ...fault?.tree,
  });
  const values = {
    global: { region: dice.pick(`region ${edition}`, ['north', 'south']) },
    ...Object.fromEntries(parts.flatMap((part) => Object.entries(part.values ?? {}))),
  };
  const colour = dice.pick(`colour ${edition}`, [undefined, 'green', 'violet']);
  const packed = recipe.has('given as an archive');
  return {
    tree: {
      ...(packed ? { 'app.tgz': archive(recipe, 'app', chart) } : chart),
      'values.json': file(JSON.stringify(values)),
    },
    args: [
      packed ? './app.tgz' : './app',
      '--values=values.json',
      ...(colour ? [`--set=colour=${colour}`] : []),
    ],
  };
}

function ownObjects({ has, dice, edition }: Recipe): Tree {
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
    ...(has('hooks') && hooks(dice, edition, 0.7)),
  };
}

function ownFiles({ has, dice, edition }: Recipe): Tree {
  const stamp = `edition ${edition}`;
  return {
    ...unusualFiles(has, stamp),
    ...links(has, stamp),
    ...(has('helmignore') && helmignore(has, dice.within(stamp))),
  };
}

/** Helm installs `crds/` once and never changes it, while a templated CRD is an object like any other. */
function customKinds({ has, dice, edition }: Recipe, namespace: string): Tree {
  const instance = (kind: string): string =>
    object(`${kind} ${groupOf(namespace)}/v1`, kind.toLowerCase(), { size: edition });
  return {
    ...(has('crds folder') && {
      'crds/widget.yaml': file(definition('Widget', namespace, edition)),
      ...(edition === 2 && { 'crds/latecomer.yaml': file(definition('Latecomer', namespace, edition)) }),
      ...(dice.chance('widget', 0.7) && { 'templates/widget.yaml': file(instance('Widget')) }),
    }),
    ...(has('templated CRD') && {
      'templates/gadget.yaml': file(
        definition('Gadget', namespace, edition) + (edition === 2 ? instance('Gadget') : ''),
      ),
    }),
  };
}
