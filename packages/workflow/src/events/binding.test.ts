import { expect, test } from 'vitest';
import { submissionFor } from './binding.ts';

const event = {
  namespace: 'team',
  discriminator: 'push',
  metadata: { 'x-sender': ['git'] },
  payload: { branch: 'main', message: 'say "hi"\n<now>', count: 2, files: ['a', 'b'], none: null },
  now: 0,
  seed: '',
};
const workflowTemplateRef = { name: 'build' };
const template = {
  kind: 'WorkflowTemplate',
  metadata: { name: 'build' },
  spec: { workflowMetadata: { labels: { tier: 'ci', branch: 'unknown' } } },
};
const answer = (selector: string | undefined, submit = {}) =>
  submissionFor(
    { metadata: { name: 'hook' }, spec: { event: { selector }, submit: { workflowTemplateRef, ...submit } } },
    event,
  );

test.for([
  ['payload.branch == "main" && discriminator == "push" && namespace == "team"', true],
  ['metadata["x-sender"] == ["git"]', true],
  ['metadata["x-other"] == ["git"]', false],
  ['payload.absent == "main"', false],
  ['payload.count > 2', false],
] as const)('%s selects it: %s', ([selector, selects]) => {
  expect(answer(selector) !== undefined).toBe(selects);
});

test.for([
  ['payload.message', 'say "hi"\n<now>'],
  ['payload.count', '2'],
  ['payload.files', '["a","b"]'],
  ['payload.none', 'null'],
])('%s is the argument %j', ([source, value]) => {
  const parameters = [{ name: 'given', valueFrom: { event: source } }];
  expect(answer('true', { arguments: { parameters } })?.workflowFrom(template).spec).toEqual({
    workflowTemplateRef,
    arguments: { parameters: [{ name: 'given', value }] },
  });
});

test('a parameter that the event lacks takes its default', () => {
  const parameters = [{ name: 'given', valueFrom: { event: 'payload.absent', default: 7 } }];
  expect(answer('true', { arguments: { parameters } })?.workflowFrom(template).spec).toMatchObject({
    arguments: { parameters: [{ value: '7' }] },
  });
});

test("metadata is evaluated, and goes over the template's", () => {
  const metadata = {
    name: '"build-" + payload.branch',
    labels: { branch: 'payload.branch' },
    annotations: { by: 'sprig.upper(discriminator)' },
  };
  expect(answer('true', { metadata })?.workflowFrom(template).metadata).toMatchObject({
    name: 'build-main',
    annotations: { by: 'PUSH' },
    labels: {
      tier: 'ci',
      branch: 'main',
      'workflows.argoproj.io/workflow-template': 'build',
      'workflows.argoproj.io/workflow-event-binding': 'hook',
    },
  });
});

test.for([
  [undefined, {}, 'failed to evaluate workflow template expression: unexpected token EOF'],
  ['payload.branch', {}, 'failed to evaluate workflow template expression'],
  ['true', { metadata: { name: 'payload.none' } }, 'workflow name expression: it must evaluate to a string'],
  ['true', { arguments: { parameters: [{ name: 'a' }] } }, 'template parameter "a" expression'],
  ['true', { workflowTemplateRef: {} }, 'spec.submit.workflowTemplateRef.name'],
] as const)('the selector %j with %j fails', ([selector, submit, message]) => {
  expect(() => answer(selector, submit)).toThrow(message);
});
