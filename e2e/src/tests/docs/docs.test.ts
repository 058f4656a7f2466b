import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCodes, limits } from '@belay/core';
import { expect, test } from 'vitest';
import { belay } from '../../harness/belay.fixture.ts';
import { root } from '../../harness/paths.ts';
import { example, pages, read } from './page.fixture.ts';

const statuses = { work: '1', input: '2', other: '3' };

test('the table of errors is the catalogue', () => {
  const rows = [...read('docs/errors.md').matchAll(/^\| `(\w+)` \| (\d) \|/gm)].map(([, code, status]) => [
    code,
    status,
  ]);
  expect(rows).toEqual(Object.entries(errorCodes).map(([code, turn]) => [code, statuses[turn]]));
});

test('the limits on files are stated', () => {
  const page = read('docs/cli.md');
  expect(page).toContain(`| ${limits.bytes / 2 ** 20} MiB |`);
  expect(page).toContain(`| ${limits.depth} |`);
  expect(page).toContain(
    `${limits.aliasedValues.toLocaleString('en')} values or ${limits.aliasedCharacters / 2 ** 20} MiB`,
  );
});

test('the line for an editor leads to the schema of workflows', () => {
  const [, path = ''] =
    /\$schema=PATH\/TO\/(.*)/.exec(example('docs/fields.md', 'yaml-language-server')) ?? [];
  expect(JSON.parse(read(path)).$schema).toContain('json-schema.org');
  expect(read(path)).toContain('"entrypoint"');
});

test.for([
  'run',
  'wait',
  'lint',
  'test',
  'submit',
  'list',
  'get',
  'logs',
  'retry',
  'resume',
  'stop',
  'releases',
  'recover',
  'upgrade',
  'rollback',
  'diff',
  'plan init',
  'certs init',
  'certs check',
  'certs rotate',
  'certs write-values',
  'migrate check',
  'dashboard',
])('every option of belay %s is in the manual', async (command) => {
  const { stdout } = await belay([...command.split(' '), '--help']);
  const options = [...stdout.matchAll(/^ {2}(?:-\w, )?(--[-\w]+)/gm)].map(([, option = '']) => option);
  expect(options).toContain('--kubeconfig');
  expect(stdout).toMatch(new RegExp(`Examples:\\n.*belay ${command}`));
  expect(
    options.filter((option) => option !== '--help' && !pages.some((page) => read(page).includes(option))),
  ).toEqual([]);
});

test('the README lists every page, and no link is broken', () => {
  expect(pages.filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
  const targets = ['README.md', ...pages].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)[^)]*\)/g)].map(([, link = '']) =>
      join(root, dirname(page), link),
    ),
  );
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});

test('every link to a section finds its heading', () => {
  const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title = '']) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\(([\w./-]*)#([^)]+)\)/g)]
      .filter(([, file, anchor = '']) => !anchorsOf(file ? join(dirname(page), file) : page).includes(anchor))
      .map(([link]) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
});
