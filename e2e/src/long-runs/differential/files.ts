// The files that a chart's loader can get wrong. The inventory shows which of them Helm saw, and with what content.
import type { Feature } from './scenario.ts';
import type { SeededRandom } from './seeded-random.ts';
import { configMap } from './templates.ts';
import { file, link, type Tree } from './tree.ts';

type Has = (feature: Feature) => boolean;

const deep = (levels: number): string =>
  Array.from({ length: levels }, (_, level) => `a-folder-with-a-long-name-at-level-${level}`).join('/');

/** Pairs of paths differ only at their ends, so that a reader which cuts them short loses one. */
export function unusualFiles(has: Has, stamp: string): Tree {
  const pair = (name: string, folder: string): Tree => ({
    [`files/${folder}/one.txt`]: file(`one ${stamp}`),
    [`files/${folder}/two.txt`]: file(`two ${stamp}`),
    [`templates/${folder}/object.yaml`]: file(configMap(name, { stamp })),
  });
  return {
    'files/greeting.txt': file(`hello ${stamp}\r\n`),
    'files/empty': file(''),
    'files/bom.txt': file(`\uFEFF${stamp}`),
    'files/bytes.bin': file(Buffer.of(0, 0xff, 0xfe, 0x80)),
    ...(has('path over 100 bytes') && pair('long', deep(3))),
    ...(has('path over 255 bytes') && pair('longer', deep(8))),
    ...(has('non-ASCII names') && {
      ...pair('non-ascii', '設定 ü'),
      'files/caf\u00E9.txt': file('composed'),
      'files/cafe\u0301.txt': file('decomposed'),
    }),
  };
}

/** For the top chart, whose folder is beside the folder `outside`. */
export function links(has: Has, stamp: string): Tree {
  return {
    ...(has('links inside') && {
      'shared/note.txt': file(`shared ${stamp}`),
      'shared/object.yaml': file(configMap('linked-inside', { stamp })),
      'files/to-file.txt': link('../shared/note.txt'),
      'files/to-link.txt': link('to-file.txt'),
      'files/to-folder': link('../shared'),
      'templates/linked-inside.yaml': link('../shared/object.yaml'),
    }),
    ...(has('links outside') && {
      '../outside/note.txt': file(`outside ${stamp}`),
      '../outside/templates/object.yaml': file(configMap('linked-outside', { stamp })),
      '../outside/templates/notes/_back.txt': link('../../note.txt'),
      'files/to-outside.txt': link('../../outside/note.txt'),
      'files/to-outside-folder': link('../../outside'),
      'templates/outside': link('../../outside/templates'),
    }),
  };
}

/** A `!` rule makes Helm ignore whatever does not match it, so this one drops names that start with Z. */
const ignoreRules = [
  '*.bak',
  'scratch/',
  '/top.txt',
  'files/draft-?.txt',
  'files/[a-c]-class.txt',
  'templates/ignored.yaml',
  'charts/*/files/empty',
  'to-folder/',
  '  padded.txt  ',
  '# files/greeting.txt',
  '![^Z]*',
];

const ignorable = [
  'old.bak',
  'files/old.bak',
  'scratch/file.txt',
  'files/scratch',
  'top.txt',
  'files/top.txt',
  'files/draft-1.txt',
  'files/draft-10.txt',
  'files/b-class.txt',
  'files/d-class.txt',
  'files/padded.txt',
  'files/Zebra.txt',
  '.hidden',
];

export function helmignore(has: Has, random: SeededRandom): Tree {
  const rules = ['node_modules/', ...ignoreRules.filter((rule) => random.chance(rule, 0.6))];
  return {
    '.helmignore': file(rules.join(random.pick('line end', ['\n', '\r\n']))),
    ...Object.fromEntries(ignorable.map((path) => [path, file(path)])),
    'templates/ignored.yaml': file(configMap('ignored')),
    'templates/.hidden.yaml': file(configMap('hidden')),
    // Helm never enters an ignored folder, so what could not be read there does no harm.
    ...(!has('given as an archive') && {
      'node_modules/dangling': link('nowhere'),
      'node_modules/loop': link('..'),
    }),
  };
}
