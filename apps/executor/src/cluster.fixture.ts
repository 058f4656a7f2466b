import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { KubeClient, loadAccess } from '@belay/kube';
import { taskResultOf } from '@belay/pods';
import { afterAll, inject } from 'vitest';

export const kubeconfig = inject('kubeconfig');
export const kubectl = (...args: string[]) =>
  promisify(execFile)(inject('kubectl'), ['--kubeconfig', kubeconfig, ...args]);

const crd = fileURLToPath(new URL('../../controller/chart/crds/workflowtaskresults.yaml', import.meta.url));
await kubectl('apply', '--server-side', '-f', crd);
await kubectl('wait', '--for=condition=Established', '--timeout=5m', '-f', crd);
export const namespace = `executor-${randomUUID().slice(0, 8)}`;
await kubectl('create', 'namespace', namespace);

export const access = await loadAccess({ kubeconfig });
export const admin = new KubeClient(access);
afterAll(() => admin.close());

/** The task of a new node, and a function that reads its WorkflowTaskResult. */
export async function newTask(step: object = {}) {
  const node = `node-${randomUUID().slice(0, 8)}`;
  const target = await taskResultOf(admin, namespace, node);
  const workflow = { name: 'wf', namespace, uid: 'u' };
  const metadata = { labels: { 'workflows.argoproj.io/workflow': 'wf' } };
  const task = { format: 3, node, idempotencyKey: `u/${node}/1`, acted: false, workflow, metadata, step };
  return { task, stored: () => admin.find(target) };
}
