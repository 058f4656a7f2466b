import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readTask, taskFields } from './executor-input.ts';

const encode = (text: string) => gzipSync(text).toString('base64');
const task = (step) => ({
  format: 3,
  node: 'n',
  idempotencyKey: 'm',
  acted: true,
  workflow: { name: 'wf', namespace: 'apps', uid: 'u' },
  metadata: { labels: { a: 'b' } },
  step,
});
const resource = {
  kind: 'resource',
  cluster: 'east',
  action: 'patch',
  manifest: `$(HOME) ${randomBytes(200_000).toString('hex')}`,
  flags: ['-n', 'x'],
  mergeStrategy: 'json',
  setOwnerReference: true,
  successCondition: 'a',
  failureCondition: 'b',
  outputs: [{ name: 'o', jsonPath: '{.a}', jqFilter: '.a', default: 'd' }],
};

test.each([
  resource,
  { kind: 'undo', cluster: 'east', resource, idempotencyKeys: ['m'] },
  { kind: 'helm', cluster: 'east', settings: { chart: 'c' } },
])('a task arrives whole (%#)', (step) => {
  const env = taskFields('execute', task(step)).env.map(({ name, value }) => [name, value]);
  for (const [, value] of env) expect(value).toMatch(/^[\w+/=]{1,100000}$/);
  expect(readTask('execute', Object.fromEntries(env))).toEqual(task(step));
});

test('an executor without a task that it can read says what to do', () => {
  expect(() => readTask('execute', {})).toThrow('pods that belay-controller makes');
  expect(() => readTask('execute', { BELAY_STEP_0: encode('{"format":2}') })).toThrow(
    "the controller's version",
  );
});
