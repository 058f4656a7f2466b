import { unusualFiles } from './files.ts';
import type { Feature } from './scenario.ts';
import type { SeededRandom } from './seeded-random.ts';
import { claim, configMap, hooks, inventory } from './templates.ts';
import { file, under, type Entry, type TarFormat, type Tree } from './tree.ts';

/** What one edition of a chart is made from. */
export interface ChartOptions {
  readonly has: (feature: Feature) => boolean;
  /** The same for both editions. */
  readonly random: SeededRandom;
  /** 1 is installed, and 2 is upgraded to. */
  readonly edition: number;
}

/** One part of a chart: its files, its lines of Chart.yaml's `dependencies`, and the values that the user gives for it. */
export interface ChartPart {
  readonly tree: Tree;
  readonly dependencies?: readonly object[];
  readonly values?: object;
}

export function chartFile(name: string, version: string, more: object = {}): Entry {
  return file(JSON.stringify({ apiVersion: 'v2', name, version, description: name, ...more }));
}

/** An archive of the tree's folder `top`. */
export function archive({ random, has }: ChartOptions, top: string, tree: Tree): Entry {
  const fitsUstar = !has('path over 255 bytes');
  const format = random.pick<TarFormat>(`${top} format`, ['gnu', 'pax', fitsUstar ? 'ustar' : 'pax']);
  return { kind: 'archive', format, top, tree };
}

export function subcharts(options: ChartOptions): ChartPart[] {
  return [twoVersions, twoAliases, nested, library, conditions, tags].flatMap((part) => part(options) ?? []);
}

function twoVersions(options: ChartOptions): ChartPart | undefined {
  if (!options.has('two versions of a subchart')) return undefined;
  const newer = options.edition === 2 && options.random.chance('bumped') ? '2.1.0' : '2.0.0';
  return {
    tree: {
      ...subchart(options, { name: 'db', version: '1.0.0' }),
      ...subchart(options, { name: 'db', version: newer }),
    },
    dependencies: [
      { name: 'db', version: '1.0.0', alias: 'old' },
      { name: 'db', version: '2.x', alias: 'new' },
    ],
  };
}

function twoAliases(options: ChartOptions): ChartPart | undefined {
  if (!options.has('one subchart under two aliases')) return undefined;
  return {
    tree: subchart(options, { name: 'cache' }),
    dependencies: ['hot', 'cold'].map((alias) => ({ name: 'cache', version: '1.0.0', alias })),
    values: { hot: { size: options.edition } },
  };
}

function nested(options: ChartOptions): ChartPart | undefined {
  const more = {
    ...(options.has('nested subchart folder') && subchart(options, { name: 'inner', packed: false })),
    ...(options.has('nested subchart archive') && subchart(options, { name: 'packed', packed: true })),
  };
  if (Object.keys(more).length === 0) return undefined;
  return {
    tree: subchart(options, { name: 'outer', more }),
    dependencies: [{ name: 'outer', version: '1.0.0' }],
  };
}

function library(options: ChartOptions): ChartPart | undefined {
  if (!options.has('library chart')) return undefined;
  const helper = `{{ define "common.object" }}\n${configMap('from-library', { edition: `${options.edition}` })}{{ end }}`;
  const tree = under('charts/common', {
    'Chart.yaml': chartFile('common', '1.0.0', { type: 'library' }),
    'templates/_helpers.tpl': file(helper),
    'templates/never-rendered.yaml': file(configMap('never-rendered')),
  });
  return {
    tree: { ...tree, 'templates/from-library.yaml': file('{{ include "common.object" . }}') },
    dependencies: [{ name: 'common', version: '1.x' }],
  };
}

function conditions(options: ChartOptions): ChartPart | undefined {
  if (!options.has('conditions')) return undefined;
  return {
    tree: subchart(options, { name: 'metrics' }),
    dependencies: [{ name: 'metrics', version: '1.0.0', condition: 'metrics.enabled' }],
    values: { metrics: { enabled: options.random.chance(`condition ${options.edition}`) } },
  };
}

function tags(options: ChartOptions): ChartPart | undefined {
  if (!options.has('tags')) return undefined;
  return {
    tree: subchart(options, { name: 'extras' }),
    dependencies: [{ name: 'extras', version: '1.0.0', tags: ['optional'] }],
    values: { tags: { optional: options.random.chance(`tag ${options.edition}`) } },
  };
}

interface Subchart {
  readonly name: string;
  readonly version?: string;
  /** By default, the seed decides. */
  readonly packed?: boolean;
  readonly more?: Tree;
}

/** A subchart's files, in the parent's `charts/`. */
function subchart(options: ChartOptions, { name, version = '1.0.0', packed, more }: Subchart): Tree {
  const { has } = options;
  const random = options.random.child(`${name}-${version}`);
  // Half of the subcharts change with no new version.
  const edition = random.chance('changes') ? options.edition : 1;
  const tree = {
    'Chart.yaml': chartFile(name, version),
    'values.yaml': file(`size: 0\nimage: ${name}:${version}\n`),
    'templates/inventory.yaml': file(inventory),
    ...unusualFiles((feature) => has(feature) && random.chance(feature, 0.3), `${version} ${edition}`),
    ...(has('claims') && { 'templates/claim.yaml': file(claim('data')) }),
    ...(has('hooks') && hooks(random, edition, 0.1)),
    ...more,
  };
  return (packed ?? random.chance('packed'))
    ? { [`charts/${name}-${version}.tgz`]: archive({ ...options, random }, name, under(name, tree)) }
    : under(`charts/${name}-${version}`, tree);
}
