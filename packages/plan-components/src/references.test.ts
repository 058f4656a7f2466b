import { expect, test } from 'vitest';
import { duplicateReleases, findComponent, idOf } from './references.ts';

/** `a x/b` is the component a, and the component b in the namespace x. */
function componentsOf(words: string) {
  const named = words.split(' ').map((word) => {
    const [name = '', namespace] = word.split('/').toReversed();
    return { name, namespace };
  });
  return named.map((component, index) => ({ ...component, index, id: idOf(component, named) }));
}

test.for([
  ['a x/b', 'b', 'b'],
  ['a x/b', 'x/b', 'b'],
  ['x/a w/a', 'w/a', 'w/a'],
  ['x/a w/a', 'a', "more than one component 'a'"],
  ['a b', 'x/a', "no component 'x/a'"],
] as const)('among %s, %s gives: %s', ([words, reference, expected]) => {
  const found = findComponent(reference, componentsOf(words));
  expect(found.id === undefined ? found.reason : found.id).toBe(expected);
});

test.for([
  ['a b a', undefined, [2]],
  ['x/a w/a', 'x', []],
  ['a x/a', undefined, []],
  ['a x/a', 'x', [1]],
] as const)(
  'among %s, with the default namespace %s, the duplicates are %j',
  ([words, namespace, indices]) => {
    expect(duplicateReleases(componentsOf(words), namespace).map(({ path }) => path[1])).toEqual(indices);
  },
);
