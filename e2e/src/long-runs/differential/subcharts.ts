import type { Dice } from './dice.ts';
import { unusualFiles } from './files.ts';
import type { Feature } from './scenario.ts';
import { claim, configMap, hooks, inventory } from './templates.ts';
import { file, under, type Entry, type TarFormat, type Tree } from './tree.ts';

/** What one edition of a chart is made from. */
export interface Recipe {
  readonly has: (feature: Feature) => boolean;
  /** The same for both editions. */
  readonly dice: Dice;
  /** 1 is installed, and 2 is upgraded to. */
  readonly edition: number;
}

/** One part of a chart: its files, its lines of Chart.yaml's `dependencies`, and the values that the user gives for it. */
export interface Part {
  readonly tree: Tree;
  readonly dependencies?: readonly object[];
  readonly values?: object;
}

export function chartFile(name: string, version: string, more: object = {}): Entry {
  return file(JSON.stringify({ apiVersion: 'v2', name, version, description: name, ...more }));
}

/** An archive of the tree's folder `top`. */
export function archive({ dice, has }: Recipe, top: string, tree: Tree): Entry {
  const fitsUstar = !has('path over 255 bytes');
  const format = dice.pick<TarFormat>(`${top} format`, ['gnu', 'pax', fitsUstar ? 'ustar' : 'pax']);
  return { kind: 'archive', format, top, tree };
}

export function subcharts(recipe: Recipe): Part[] {
  return [twoVersions, twoAliases, nested, library, conditions, tags].flatMap((part) => part(recipe) ?? []);
}

function twoVersions(recipe: Recipe): Part | undefined {
  if (!recipe.has('two versions of a subchart')) return undefined;
  const newer = recipe.edition === 2 && recipe.dice.chance('bumped') ? '2.1.0' : '2.0.0';
  return {
    tree: {
      ...subchart(recipe, { name: 'db', version: '1.0.0' }),
      ...subchart(recipe, { name: 'db', version: newer }),
    },
    dependencies: [
      { name: 'db', version: '1.0.0', alias: 'old' },
      { name: 'db', version: '2.x', alias: 'new' },
    ],
  };
}

function twoAliases(recipe: Recipe): Part | undefined {
  if (!recipe.has('one subchart under two aliases')) return undefined;
  return {
    tree: subchart(recipe, { name: 'cache' }),
    dependencies: ['hot', 'cold'].map((alias) => ({ name: 'cache', version: '1.0.0', alias })),
    values: { hot: { size: recipe.edition } },
  };
}

function nested(recipe: Recipe): Part | undefined {
  const more = {
    ...(recipe.has('nested subchart folder') && subchart(recipe, { name: 'inner', packed: false })),
    ...(recipe.has('nested subchart archive') && subchart(recipe, { name: 'packed', packed: true })),
  };
  if (Object.keys(more).length === 0) return undefined;
  return {
    tree: subchart(recipe, { name: 'outer', more }),
    dependencies: [{ name: 'outer', version: '1.0.0' }],
  };
}

function library(recipe: Recipe): Part | undefined {
  if (!recipe.has('library chart')) return undefined;
  const helper = `{{ define "common.object" }}\n${configMap('from-library', { edition: `${recipe.edition}` })}{{ end }}`;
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

function conditions(recipe: Recipe): Part | undefined {
  if (!recipe.has('conditions')) return undefined;
  return {
    tree: subchart(recipe, { name: 'metrics' }),
    dependencies: [{ name: 'metrics', version: '1.0.0', condition: 'metrics.enabled' }],
    values: { metrics: { enabled: recipe.dice.chance(`condition ${recipe.edition}`) } },
  };
}

function tags(recipe: Recipe): Part | undefined {
  if (!recipe.has('tags')) return undefined;
  return {
    tree: subchart(recipe, { name: 'extras' }),
    dependencies: [{ name: 'extras', version: '1.0.0', tags: ['optional'] }],
    values: { tags: { optional: recipe.dice.chance(`tag ${recipe.edition}`) } },
  };
}

interface Subchart {
  readonly name: string;
  readonly version?: string;
  /** By default, the seed decides. */
  readonly packed?: boolean;
  readonly more?: Tree;
}

/** Its place in the parent's `charts/`. */
function subchart(recipe: Recipe, { name, version = '1.0.0', packed, more }: Subchart): Tree {
  const { has } = recipe;
  const dice = recipe.dice.within(`${name}-${version}`);
  // Half of the subcharts change with no new version.
  const edition = dice.chance('changes') ? recipe.edition : 1;
  const tree = {
    'Chart.yaml': chartFile(name, version),
    'values.yaml': file(`size: 0\nimage: ${name}:${version}\n`),
    'templates/inventory.yaml': file(inventory),
    ...unusualFiles((feature) => has(feature) && dice.chance(feature, 0.3), `${version} ${edition}`),
    ...(has('claims') && { 'templates/claim.yaml': file(claim('data')) }),
    ...(has('hooks') && hooks(dice, edition, 0.1)),
    ...more,
  };
  return (packed ?? dice.chance('packed'))
    ? { [`charts/${name}-${version}.tgz`]: archive({ ...recipe, dice }, name, under(name, tree)) }
    : under(`charts/${name}-${version}`, tree);
}
