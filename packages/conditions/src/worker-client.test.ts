import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { parseJq } from './index.ts';
import { errorOf, holds } from './verdict.fixture.ts';

const here = fileURLToPath(new URL('.', import.meta.url));

test('an endless filter is stopped, and the work queued behind it carries on', async () => {
  const [endless, plain] = await Promise.all([parseJq('last(repeat(1))'), parseJq('.a')]);
  const [error, ...rest] = await Promise.all([
    errorOf(() => endless.extract({})),
    plain.extract({ a: 1 }),
    holds({ a: 1 }, 'cel: self.a == 1'),
  ]);
  expect(error).toMatchObject({ code: 'EvaluationFailed', reason: expect.stringContaining('limit of 2s') });
  expect(rest).toEqual(['1', true]);
});

test('a CEL expression that would take hours is stopped', async () => {
  const text = 'cel: self.l.all(a, self.l.all(b, self.l.all(c, self.l.all(d, true))))';
  expect(await errorOf(() => holds({ l: Array(1000).fill(0) }, text))).toMatchObject({
    code: 'EvaluationFailed',
    reason: expect.stringContaining('limit of 2s'),
  });
});

test.each(['"x" * (length + 300000000)', 'reduce range(50000) as $i (0; [.]) | tojson'])(
  'the worker is replaced after %s crashes jq',
  async (filter) => {
    const greedy = await parseJq(filter);
    expect(await errorOf(() => greedy.extract({}))).toMatchObject({
      code: 'EvaluationFailed',
      reason: expect.stringContaining('the limit of'),
    });
    expect(await (await parseJq('1')).extract({})).toBe('1');
  },
);

test('jq works out constants as it compiles, so a huge one is refused then', async () => {
  expect(await errorOf(() => parseJq('"x" * 300000000'))).toMatchObject({
    code: 'InvalidExpression',
    reason: expect.stringContaining('the limit of'),
  });
});

test('a crash is blamed on the filter, however late a busy main thread hears of it', async () => {
  const codes = new Set();
  // The main thread has to wake between the crash and the end of the worker, which are milliseconds apart.
  for (let busy = 1; busy <= 12; busy += 0.5) {
    await parseJq('1');
    const error = errorOf(() => parseJq('"x" * 300000000'));
    await setImmediate();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, busy);
    codes.add((await error).code);
  }
  expect([...codes]).toEqual(['InvalidExpression']);
}, 60_000);

/** Bundles a program as an app does, far from any node_modules, and runs it to its end. */
async function runBundled(program: string, { withWorker }: { withWorker: boolean }) {
  const app = mkdtempSync(join(tmpdir(), 'belay-conditions-'));
  onTestFinished(() => rmSync(app, { recursive: true }));
  writeFileSync(join(app, 'package.json'), '{"type":"module"}');
  const { metafile } = await build({
    stdin: { contents: `import * as api from './index.ts'; ${program}`, resolveDir: here },
    outfile: join(app, 'dist/main.js'),
    conditions: ['@belay/source'],
    bundle: true,
    format: 'esm',
    platform: 'node',
    metafile: true,
  });
  for (const name of withWorker ? readdirSync(join(here, '../dist')) : []) {
    if (name.startsWith('conditions-worker')) cpSync(join(here, '../dist', name), join(app, 'dist', name));
  }
  const output = await promisify(execFile)(process.execPath, [join(app, 'dist/main.js')], {
    timeout: 60_000,
  });
  return { ...output, inputs: Object.keys(metafile.inputs) };
}

test('a bundled app runs both languages, stays quiet when jq crashes, and exits by itself', async () => {
  const program = `
    await (await api.parseJq('"x" * (length + 300000000)')).extract({}).catch(() => {});
    const success = await api.parseCondition('cel: self.a == 1', 'success');
    console.log((await api.judge({ a: 1 }, { success })).state, await (await api.parseJq('.a')).extract({ a: 1 }));`;
  const { stdout, stderr, inputs } = await runBundled(program, { withWorker: true });
  expect({ stdout, stderr }).toEqual({ stdout: 'met 1\n', stderr: '' });
  expect(inputs.filter((path) => /jq-wasm|@bufbuild/.test(path))).toEqual([]);
});

test('selectors and JSONPath need no worker, and a missing one is reported', async () => {
  const program = `
    const success = await api.parseCondition('a == 1', 'success');
    console.log((await api.judge({ a: 1 }, { success })).state, await api.parseJsonPath('{.a}').extract({ a: 1 }));
    await api.parseJq('.').catch((error) => console.log(error.code, error.reason));`;
  const { stdout } = await runBundled(program, { withWorker: false });
  expect(stdout).toMatch(/^met 1\nInternal the worker for CEL and jq did not start/);
});
