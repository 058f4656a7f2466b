// The control plane has no kubelet, so each test writes the status of its pods itself.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { KubeClient, loadAccess } from '@belay/kube';
import { Engine, readWorkflow, StepCancelled } from '@belay/workflow';
import { afterAll, expect, inject, test, vi } from 'vitest';
import { variablesOf } from '../manifest/store-access.ts';
import { reportKeyVariable, seal } from '../results/report.ts';
import { readTask } from '../manifest/executor-input.ts';
import { takeUpInheritedPod } from './inherited-pod.ts';
import { runInPod } from './run-in-pod.ts';

const kubeconfig = inject('kubeconfig');
const kubectl = (...args: string[]) =>
  promisify(execFile)(inject('kubectl'), ['--kubeconfig', kubeconfig, ...args]);
const crd = fileURLToPath(
  new URL('../../../../apps/controller/chart/crds/workflowtaskresults.yaml', import.meta.url),
);
const namespace = `pods-${randomUUID().slice(0, 8)}`;
await kubectl('apply', '--server-side', '-f', crd);
await kubectl('wait', '--for=condition=Established', '--timeout=5m', '-f', crd);
await kubectl('create', 'namespace', namespace);
await kubectl('create', 'serviceaccount', 'step', '-n', namespace);
await kubectl('create', 'priorityclass', namespace);
const client = new KubeClient(await loadAccess({ kubeconfig }));
afterAll(() => client.close());

// Steps run under the rights that Argo gives its own controller.
for (const [name, verbs] of Object.entries({
  pods: 'create,get,list,watch,patch,delete',
  workflowtaskresults: 'list,watch',
})) {
  await kubectl('create', 'role', name, '-n', namespace, '--resource', name, '--verb', verbs);
  await kubectl('create', 'rolebinding', name, '-n', namespace, '--role', name, '--user', namespace);
}
const controller = new KubeClient({
  ...(await loadAccess({ kubeconfig })),
  impersonate: { user: namespace },
});
afterAll(() => controller.close());
await vi.waitFor(() => kubectl('get', 'pods,workflowtaskresults', '-n', namespace, '--as', namespace), {
  timeout: 60_000,
});

/** Starts the only step of a new workflow. */
async function startStep(
  template: object,
  { start: changes = {}, settings: more = {}, isRepeatable = true, before = async (_target) => {} } = {},
) {
  const name = `wf-${randomUUID().slice(0, 8)}`;
  const spec = { entrypoint: 'main', serviceAccountName: 'step', templates: [{ name: 'main', ...template }] };
  const document = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, namespace, uid: name },
    spec,
  };
  const { workflow } = await readWorkflow(document, { strict: true, aboutToRun: true, validators: {} });
  const start = { ...new Engine(workflow, {}, 0).apply({ type: 'tick' }, 0).effects[0], ...changes };
  const settings = () => ({ executor: { image: 'executor' }, images: new Map(), ...more });
  const cancel = new AbortController();
  const context = {
    signal: cancel.signal,
    detached: new AbortController().signal,
    onProgress: vi.fn(),
    onRunning() {},
    onStopping: vi.fn(),
    onStillPending: vi.fn(),
    retractAction: vi.fn(),
    recordAction: vi.fn(async () => expect(await client.find(target)).toBeUndefined()),
  };
  const environment = { client: controller, workflow, stored: false, settings, onWarning() {} };
  const target = { resource: await client.discovery.resolveKind('v1', 'Pod'), namespace, name };
  await before(target);
  const options = { isRepeatable, onPod() {} };
  let previous: string | undefined;
  /** The step's pod, once it is another than at the last call. */
  const nextPod = () =>
    vi.waitFor(
      async () => {
        const pod = await client.get(target);
        expect(pod.metadata.uid).not.toBe(previous);
        previous = pod.metadata.uid;
        return pod;
      },
      { timeout: 60_000 },
    );
  const setStatus = (status: object) =>
    client.patch({ ...target, subresource: 'status' }, 'merge', { status });
  return {
    result: start.isInherited
      ? takeUpInheritedPod(environment, start, context)
      : runInPod(environment, start, context, options),
    resume: (fields: object) =>
      runInPod(environment, { ...start, resumed: 'Pending', ...fields }, context, options),
    /** Starts the step again, as a new leader does that finds its deadline has passed. */
    resumeAfter: (at: number) => {
      const signal = AbortSignal.abort(new StepCancelled({ message: 'too late', at }));
      return runInPod(environment, { ...start, resumed: 'Pending' }, { ...context, signal }, options);
    },
    target,
    nextPod,
    setStatus,
    cancel,
    context,
  };
}

const container = { container: { image: 'app', command: ['go'] } };
const resource = { resource: { action: 'get', flags: ['configmap', 'a'] } };
const exited = (exitCode: number, message = '') => ({
  phase: exitCode === 0 ? 'Succeeded' : 'Failed',
  containerStatuses: [{ name: 'main', state: { terminated: { exitCode, message } } }],
});

test.each([
  [container, exited(3, 'why'), ['Failed', 'ContainerFailed', 'main: Error (exit code 3): why']],
  [
    container,
    { phase: 'Failed', reason: 'Evicted', message: 'disk' },
    ['Failed', 'PodEvicted', 'Evicted: disk'],
  ],
  [
    { ...container, outputs: { parameters: [{ name: 'f', valueFrom: { path: '/f' } }] } },
    exited(0),
    ['Error', 'OutputUnreadable', 'outputs were lost'],
  ],
  [
    resource,
    exited(1, 'crash'),
    ['Error', 'ContainerFailed', 'ended without a result: main: Error (exit code 1): crash'],
  ],
])("a step's result has a reason (%#)", async (template, status, [phase, reason, message]) => {
  const { result, nextPod, setStatus } = await startStep(template);
  await nextPod();
  await setStatus(status);
  expect(await result).toMatchObject({ phase, reason, message: expect.stringContaining(message) });
});

test("without the right to read logs, outputs come from the companion's termination message", async () => {
  const outputs = { parameters: [{ name: 'f', valueFrom: { path: '/f' } }] };
  const { result, nextPod, setStatus } = await startStep({ ...container, outputs });
  const key = variablesOf(await nextPod()).get('wait')?.[reportKeyVariable] ?? '';
  const { containerStatuses: main } = exited(0);
  const withCompanion = (state: object) => [...main, { name: 'wait', state }];
  await setStatus({ phase: 'Running', containerStatuses: withCompanion({ running: {} }) });
  const message = seal({ files: ['value'], artifacts: [], problems: [], warnings: [] }, key);
  await setStatus({
    phase: 'Succeeded',
    containerStatuses: withCompanion({ terminated: { exitCode: 0, message } }),
  });
  expect(await result).toMatchObject({ phase: 'Succeeded', outputs: { f: 'value' } });
});

test('a container step whose pod is gone is an Error', async () => {
  const { result, nextPod, target } = await startStep(container);
  await nextPod();
  await client.delete(target);
  expect(await result).toMatchObject({ phase: 'Error', reason: 'PodDeleted', message: 'pod deleted' });
});

test('a cancelled step deletes a pod that has not started', async () => {
  const { result, nextPod, target, cancel } = await startStep(container);
  await nextPod();
  cancel.abort(new Error('cancelled'));
  await expect(result).rejects.toThrow('cancelled');
  expect(await client.find(target)).toBeUndefined();
});

test('an executor pod that is deleted or stopped is replaced, and its action is not repeated', async () => {
  const { result, nextPod, setStatus, target, context } = await startStep(resource);
  const nextActed = async () => {
    const { env } = (await nextPod()).spec.containers[0];
    return readTask('execute', Object.fromEntries(env.map(({ name, value }) => [name, value]))).acted;
  };
  await nextPod();
  await client.delete(target);
  expect(await nextActed()).toBe(false);
  await setStatus(exited(143, '{"phase":"Running"}'));
  expect(await nextActed()).toBe(true);
  await setStatus(exited(0, '{"phase":"Succeeded","outputs":{"parameters":[{"name":"a","value":"b"}]}}'));
  expect(await result).toMatchObject({ phase: 'Succeeded', outputs: { a: 'b' } });
  for (const how of ['deleted', 'evicted'])
    expect(context.onProgress).toHaveBeenCalledWith(`its executor pod was ${how}, and is being replaced`);
});

test('a cancelled step deletes a running pod whose deadline a quota refuses', async () => {
  const { result, nextPod, setStatus, target, cancel } = await startStep({
    ...container,
    priorityClassName: namespace,
  });
  await nextPod();
  await setStatus({ phase: 'Running' });
  const quota = {
    resource: await client.discovery.resolveKind('v1', 'ResourceQuota'),
    namespace,
    name: 'full',
  };
  const hard = { pods: '0' };
  const counted = { scopeName: 'PriorityClass', operator: 'In', values: [namespace] };
  const spec = { hard, scopes: ['Terminating'], scopeSelector: { matchExpressions: [counted] } };
  await client.create(quota, { metadata: { name: 'full' }, spec });
  const patch = { spec: { activeDeadlineSeconds: 1 } };
  await vi.waitFor(
    () =>
      expect(client.patch(target, 'merge', patch, { query: { dryRun: 'All' } })).rejects.toThrow(
        'exceeded quota',
      ),
    { timeout: 60_000 },
  );
  cancel.abort(new Error('cancelled'));
  await expect(result).rejects.toThrow('cancelled');
  expect(await client.find(target)).toBeUndefined();
});

test.each([container, resource])(
  "a deadline that passed unseen is judged by the pod's times (%#)",
  async (template) => {
    const { result, nextPod, setStatus, resumeAfter } = await startStep(template);
    await nextPod();
    const finishedAt = new Date(Date.now() - 600_000);
    const terminated = {
      exitCode: 0,
      finishedAt: finishedAt.toISOString(),
      message: '{"phase":"Succeeded"}',
    };
    await setStatus({ phase: 'Succeeded', containerStatuses: [{ name: 'main', state: { terminated } }] });
    await result;
    expect(await resumeAfter(Number(finishedAt) + 60_000)).toMatchObject({ phase: 'Succeeded' });
    expect((await resumeAfter(Number(finishedAt) - 60_000)).message).toContain('too late');
  },
);

const onNode = { podSpecPatch: `nodeName: ${namespace}` };
const post = { http: { url: 'http://example.invalid', method: 'POST' } };
const unknown = { phase: 'Error', reason: 'OutcomeUnknown' };

test.each(['deleted', 'evicted'])(
  'a pod whose action is not safe to repeat is not replaced when it is %s',
  async (how) => {
    const { result, nextPod, setStatus, target, context } = await startStep(
      { ...post, ...onNode },
      { isRepeatable: false },
    );
    await nextPod();
    await (how === 'deleted'
      ? client.delete(target, { gracePeriodSeconds: 0 })
      : setStatus(exited(143, '{"phase":"Pending"}')));
    expect(await result).toMatchObject(unknown);
    expect(context.recordAction).toHaveBeenCalledOnce();
    expect(await client.find(target)).toBeUndefined();
  },
);

test('such a pod is replaced if it is deleted before any node has it', async () => {
  const { result, nextPod, setStatus, target, context } = await startStep(post, { isRepeatable: false });
  const { metadata } = await nextPod();
  // The finalizer keeps the deleted pod in sight, however late the step's watch opens.
  await client.patch(target, 'merge', { metadata: { finalizers: ['example.com/hold'] } });
  await client.delete(target, { preconditions: { uid: metadata.uid } });
  await vi.waitFor(() => expect(context.onProgress).toHaveBeenCalledWith('its executor pod was deleted'), {
    timeout: 60_000,
  });
  await client.patch(target, 'merge', { metadata: { finalizers: null } });
  await nextPod();
  await setStatus(exited(0, '{"phase":"Succeeded"}'));
  expect(await result).toMatchObject({ phase: 'Succeeded' });
  expect(context.retractAction).toHaveBeenCalledOnce();
  expect(context.recordAction).toHaveBeenCalledTimes(2);
});

test("a `pendingTimeout` that passed unseen is judged by the pod's state", async () => {
  const { result, nextPod, setStatus, resume, context } = await startStep(container);
  await nextPod();
  const first = resume({ pendingUntil: 0 });
  await vi.waitFor(() => expect(context.onStillPending).toHaveBeenCalledOnce(), { timeout: 60_000 });
  await setStatus(exited(0));
  await Promise.all([result, first]);
  expect(await resume({ pendingUntil: 0 })).toMatchObject({ phase: 'Succeeded' });
  expect(context.onStillPending).toHaveBeenCalledOnce();
});

test('no pod is made for a recorded action whose pod went while no controller was looking', async () => {
  const start = { resumed: 'Pending', mayHaveActed: true };
  const { result, target } = await startStep(post, { isRepeatable: false, start });
  expect(await result).toMatchObject(unknown);
  expect(await client.find(target)).toBeUndefined();
});

/** The owner's kind is not served, so that the garbage collector leaves the pod alone. */
const createForeignPod = (uid?: string) => async (target) => {
  const owner = { apiVersion: 'example.com/v1', kind: 'Owner', name: target.name, uid: uid ?? target.name };
  await client.create(target, {
    metadata: { name: target.name, ownerReferences: [owner] },
    spec: { serviceAccountName: 'step', containers: [{ name: 'main', image: 'app' }] },
  });
};
const inherited = { isInherited: true, resumed: 'Pending' };

test.each([
  [container, 0, 'Succeeded'],
  [container, 3, 'Failed'],
  [resource, 0, 'Succeeded'],
  [{ ...container, outputs: { parameters: [{ name: 'f', valueFrom: { path: '/f' } }] } }, 0, 'Error'],
])("another controller's pod is followed to its end, and kept (%#)", async (template, code, phase) => {
  const { result, nextPod, setStatus, target } = await startStep(template, {
    start: inherited,
    before: createForeignPod(),
  });
  const { metadata } = await nextPod();
  await setStatus(exited(code));
  expect(await result).toMatchObject({ phase });
  expect((await client.get(target)).metadata.uid).toBe(metadata.uid);
});

test('the pod of an earlier workflow of the same name is not taken up', async () => {
  const { result } = await startStep(container, { start: inherited, before: createForeignPod('earlier') });
  expect(await result).toBeUndefined();
});

test("`mainContainer` goes under a step's container, and its pod waits for the rate limit", async () => {
  const securityContext = { runAsNonRoot: true, runAsUser: 1 };
  const mainContainer = {
    name: 'other',
    securityContext,
    env: [
      { name: 'A', value: 'default' },
      { name: 'B', value: 'default' },
    ],
  };
  const own = {
    ...container.container,
    securityContext: { runAsUser: 2 },
    env: [{ name: 'B', value: 'own' }],
  };
  const creationRate = { admit: vi.fn(async () => {}) };
  const { result, nextPod, setStatus } = await startStep(
    { container: own },
    { settings: { mainContainer, creationRate } },
  );
  const [main] = (await nextPod()).spec.containers;
  expect(main).toMatchObject({ name: 'main', securityContext: { runAsNonRoot: true, runAsUser: 2 } });
  expect(Object.fromEntries(main.env.map(({ name, value }) => [name, value]))).toMatchObject({
    A: 'default',
    B: 'own',
  });
  expect(creationRate.admit).toHaveBeenCalledOnce();
  await setStatus(exited(0));
  await result;
});

test.each(['cancelled', 'deleted'])('a step that is %s ends only when its container has', async (how) => {
  const { result, nextPod, setStatus, target, cancel, context } = await startStep({
    ...container,
    ...onNode,
  });
  await nextPod();
  await setStatus({ phase: 'Running', containerStatuses: [{ name: 'main', state: { running: {} } }] });
  const onEnded = vi.fn();
  const ended = result.then(onEnded, onEnded);
  if (how === 'cancelled') cancel.abort(new Error('cancelled'));
  else await client.delete(target);
  await vi.waitFor(
    () => expect(context.onStopping).toHaveBeenCalledWith(expect.stringContaining(namespace)),
    { timeout: 60_000 },
  );
  await client.get(target);
  expect(onEnded).not.toHaveBeenCalled();
  await setStatus(exited(137));
  await ended;
});

test("another controller's running pod is kept even if no status says that it began the run", async () => {
  const { result, target } = await startStep(container, { before: createForeignPod() });
  await expect(result).rejects.toThrow('another controller is running this step');
  expect((await client.get(target)).metadata.deletionTimestamp).toBeUndefined();
});
