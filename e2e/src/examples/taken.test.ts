import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../belay.fixture.ts';
import { blocksIn, example, pages, read } from './page.fixture.ts';

/** Blocks that are no examples, and so are not run. */
const outputs = [
  ['docs/cli.md', 'Workflow release-x7k2p failed'],
  ['docs/plans.md', 'COMPONENT  '],
] as const;

test('a test takes every code block of the docs', () => {
  const calls = readdirSync(join(root, 'e2e/src'), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.(test|fixture)\.ts$/.test(name))
    .flatMap((name) => [...read(`e2e/src/${name}`).matchAll(/\b(example|codeIn)\(\s*'(.+?)',\s*'(.+?)'/g)]);
  const untaken = pages.flatMap((page) => {
    const argumentsOf = (name: string) =>
      calls.flatMap(([, called, from, argument = '']) => (called === name && from === page ? argument : []));
    const listed = outputs.flatMap(([from, words]) => (from === page ? words : []));
    const taken = [...argumentsOf('example'), ...listed].map((words) => example(page, words));
    return blocksIn(read(page))
      .filter(({ language, text }) => !taken.includes(text) && !argumentsOf('codeIn').includes(language))
      .map(({ text }) => `${page}: ${text}`);
  });
  expect(untaken).toEqual([]);
});

test.for([
  ['```sh\na\n```\n\n```\nb\n```\n', ['a\n', 'b\n']],
  ['1. Run:\n   ```sh title\n   a\n   ```\n', ['   a\n']],
  ['~~~\na\n```\n~~~\n', ['a\n```\n']],
  ['Run:\n\n    a\n    b\n\nThen stop.\n', ['    a\n    b\n']],
  ['```yaml\na: |\n\n    b\n```\n', ['a: |\n\n    b\n']],
] as const)('no way of writing a block hides it: %j', ([markdown, texts]) => {
  expect(blocksIn(markdown).map(({ text }) => text)).toEqual(texts);
});
