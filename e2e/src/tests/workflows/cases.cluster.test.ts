// Each file in e2e/cases is a Workflow whose first lines say what must come out of it.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startSandbox, type Sandbox } from '@belay/sandbox';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { belay } from '../../harness/belay.fixture.ts';
import { root } from '../../harness/paths.ts';

const folder = join(root, 'e2e/cases');

async function expectStatedResult(file: string, kubeconfig: string) {
  const text = readFileSync(join(folder, file), 'utf8');
  const phase = /^# expect: (.*)$/m.exec(text)?.[1];
  const outputs = [...text.matchAll(/^# output (\S+): ?(.*)$/gm)].map(([, name, value]) => [name, value]);

  const result = await belay(['run', join(folder, file), '-o', 'json'], { kubeconfig });
  const { status } = result.json();
  expect([status.phase, result.status], result.stderr).toEqual([phase, phase === 'Succeeded' ? 0 : 1]);
  expect(
    Object.fromEntries((status.outputs?.parameters ?? []).map(({ name, value }) => [name, value])),
  ).toEqual(Object.fromEntries(outputs));
  const messages = [status, ...Object.values(status.nodes)].map(({ message }) => message).join('\n');
  expect(messages).toMatch(new RegExp(/^# message: (.*)$/m.exec(text)?.[1] ?? ''));
}

describe('on Kubernetes 1.34', () => {
  test.concurrent.for(readdirSync(folder))('%s', (file) => expectStatedResult(file, inject('kubeconfig')));
});

describe('on Kubernetes 1.21, with legacy discovery and OpenAPI v2', () => {
  let sandbox: Sandbox;
  beforeAll(async () => void (sandbox = await startSandbox({ kubernetesVersion: '1.21.2' })));
  afterAll(() => sandbox.stop());

  test.concurrent.for(readdirSync(folder))('%s', (file) => expectStatedResult(file, sandbox.kubeconfig));
});
