import { expect, test } from 'vitest';
import { readConfig } from './config.ts';
import { withDefaults } from './defaults.ts';

const images = 'busybox: {cmd: [sh]}';

test.for([
  ['as keys', { instanceID: 'blue\n', images, executor: 'imagePullPolicy: Never' }],
  [
    'under config',
    { config: `instanceID: blue\r\nimages: {${images}}\r\nexecutor: {imagePullPolicy: Never}\r\n` },
  ],
] as const)('settings %s', ([, data]) => {
  expect(readConfig(data)).toEqual({
    config: {
      instanceID: 'blue',
      images: new Map([['busybox', { cmd: ['sh'] }]]),
      executor: { imagePullPolicy: 'Never' },
    },
    warnings: [],
  });
});

test("what Belay does not read is named, and Argo's executor image is not used", () => {
  const { config, warnings } = readConfig({
    links: ': [',
    executor: '{image: "argoproj/argoexec:v4", args: [a]}',
  });
  expect(config.executor.image).toBeUndefined();
  expect(warnings.map((warning) => /'(.*?)'/.exec(warning)?.[1])).toEqual([
    'links',
    'executor.args',
    'executor.image',
  ]);
});

test.for([
  [{ images: 'a: [' }, /images, line \d+: broken YAML/],
  [{ images: 'a: {cmd: sh}' }, /images.a.cmd must be a list/],
  [{ workflowRestrictions: 'templateReferencing: strict' }, /must be one of: Strict, Secure/],
  [{ workflowRestrictions: 'TemplateReferencing: Strict' }, /Did you mean 'templateReferencing'/],
  [{ workflowRestriction: 'templateReferencing: Strict' }, /Did you mean 'workflowRestrictions'/],
  [{ disableAgentPodCreation: 'true' }, /disableAgentPodCreation cannot be honoured/],
  [{ config: 'kubeConfig: {secretName: a}' }, /kubeConfig cannot be honoured/],
  [{ parallelism: 'many' }, /parallelism must be/],
  [{ resourceRateLimit: '{limit: 0}' }, /resourceRateLimit.limit/],
  [{ workflowDefaults: 'spec: {serviceAcountName: a}' }, /Did you mean 'serviceAccountName'/],
  [{ workflowDefaults: 'serviceAccountName: a' }, /workflowDefaults.serviceAccountName unknown field/],
  [
    { workflowDefaults: 'spec: {synchronization: {mutexes: [{name: a, database: true}]}}' },
    /workflowDefaults.*'database' is not supported/,
  ],
  [{ workflowDefaults: 'spec: {parallelism: lots}' }, /workflowDefaults.spec.parallelism/],
  [{ workflowDefaults: 'spec: {executorPlugins: [{}]}' }, /executorPlugins is not supported/],
] as const)('%j is refused', ([data, message]) => {
  expect(() => readConfig(data)).toThrow(message);
});

test('a setting that is switched off is not refused, and limits are read', () => {
  const { config, warnings } = readConfig({
    disableAgentPodCreation: 'false',
    podGCDeleteDelayDuration: '5s',
    parallelism: '10',
    workflowDefaults:
      '{metadata: {creationTimestamp: null}, status: {}, spec: {archiveLogs: false, onExit: theirs}}',
  });
  expect([config.parallelism, warnings]).toEqual([
    10,
    [expect.stringContaining('disableAgentPodCreation'), expect.stringContaining('podGCDeleteDelayDuration')],
  ]);
});

test('defaults go under a workflow that has not started, and no other', () => {
  const defaults = {
    metadata: { labels: { team: 'all', paid: 'yes' } },
    spec: {
      serviceAccountName: 'runner',
      onExit: 'bye',
      arguments: {
        parameters: [
          { name: 'a', value: '1' },
          { name: 'b', value: '1' },
        ],
      },
      templates: [
        { name: 'bye', suspend: {} },
        { name: 'main', suspend: {} },
      ],
    },
  };
  const own = {
    metadata: { name: 'wf', labels: { team: 'blue' } },
    spec: {
      serviceAccountName: 'mine',
      arguments: { parameters: [{ name: 'b', value: '2' }] },
      templates: [{ name: 'main', steps: [] }],
    },
  };
  expect(withDefaults(own, defaults)).toEqual({
    metadata: { name: 'wf', labels: { team: 'blue', paid: 'yes' } },
    spec: {
      serviceAccountName: 'mine',
      onExit: 'bye',
      arguments: {
        parameters: [
          { name: 'a', value: '1' },
          { name: 'b', value: '2' },
        ],
      },
      templates: [
        { name: 'main', steps: [] },
        { name: 'bye', suspend: {} },
      ],
    },
  });
  const started = { ...own, status: { startedAt: '2030-01-01T00:00:00Z' } };
  expect(withDefaults(started, defaults)).toEqual(started);
});
