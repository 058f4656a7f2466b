import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { expectWritable, writePlan } from './write.ts';

function workspace() {
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const plan = join(folder, 'plan.yaml');
  return {
    plan,
    write: (text: string) => writePlan(plan, text, new Map([['values/a.yaml', { text }]])),
    list: () => readdirSync(folder, { recursive: true, encoding: 'utf8' }).toSorted(),
    read: (path: string) => readFileSync(join(folder, path), 'utf8'),
    mode: (path: string) => statSync(join(folder, path)).mode & 0o777,
  };
}

test('values are private and ignored by git', async () => {
  const { write, read, mode } = workspace();
  await write('one');
  expect([read('plan.yaml'), read('plan.private/.gitignore')]).toEqual(['one', '*\n']);
  expect([mode('plan.private'), mode('plan.private/values/a.yaml')]).toEqual([0o700, 0o600]);
});

test('a plan is replaced only when asked, and the old one is kept', async () => {
  const { plan, write, read } = workspace();
  await write('one');
  expect(() => expectWritable(plan, { force: false })).toThrow('add --force');
  await write('two');
  const kept = ['plan.yaml', 'plan.private/values/a.yaml'];
  expect(kept.map(read)).toEqual(['two', 'two']);
  expect(kept.map((path) => read(`plan.private/replaced/${path}`))).toEqual(['one', 'one']);
});

test('a failure leaves everything as it was', async () => {
  const { plan, write, list, read } = workspace();
  await write('one');
  const before = list();
  await expect(writePlan(plan, 'two', new Map([['charts/a', { copyOf: `${plan}.absent` }]]))).rejects.toThrow(
    'Nothing was written',
  );
  expect([list(), read('plan.yaml')]).toEqual([before, 'one']);
});
