import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, expect, vi } from 'vitest';
import { startController } from '../../harness/controller.ts';
import { busyboxImage, startNodeCluster } from '../../harness/node/cluster.ts';
import { executorImage, importExecutor } from '../../harness/node/executor-image.ts';
import { pathOf } from '../../harness/node/requirements.ts';
import { installed } from '../../harness/programs.ts';
import { installCrds } from '../../harness/workflow-cluster.ts';

export const cluster = await startNodeCluster();
afterAll(() => cluster.stop());

export const kubectl = (line: string, stdin?: string) => cluster.kubectl(line.split(' '), stdin);
// All reads go through one `kubectl proxy`, because a kubectl for each would take most of the machine's CPU.
const socketPath = join(cluster.folder, 'api.sock');
cluster.start([await installed('kubectl'), 'proxy', `--unix-socket=${socketPath}`]);

async function api(path: string, body?: object) {
  const group = path.startsWith('workflows') ? 'apis/argoproj.io/v1alpha1' : 'api/v1';
  const sent = request({
    socketPath,
    method: body ? 'POST' : 'GET',
    path: `/${group}/namespaces/default/${path}`,
    headers: { 'content-type': 'application/json' },
  });
  const [response] = await once(sent.end(JSON.stringify(body)), 'response');
  const answer = await text(response);
  if (response.statusCode >= 300) throw new Error(`${path}: ${answer}`);
  return answer;
}

/** Pods are slow to start, and polling often would slow them further. */
export const eventually = <T>(check: () => Promise<T>) =>
  vi.waitFor(check, { timeout: 400_000, interval: 700 });
export const get = async (path: string) => JSON.parse(await api(path));
export async function create<T extends { kind: string }[]>(...objects: T) {
  for (const object of objects) await api(`${object.kind.toLowerCase()}s`, object);
}

/** Nothing but `/echo`, which is also its entrypoint. */
export const bareImage = 'localhost/bare:1';
/** The same, and listed in the `images` setting. */
export const listedImage = 'localhost/listed:1';

function account(name: string, ...rules: object[]) {
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name } };
  const subjects = [{ kind: 'ServiceAccount', name, namespace: 'default' }];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
    { ...rbac, kind: 'Role', rules },
    {
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
      subjects,
    },
  ];
}

const edits = { apiGroups: [''], resources: ['configmaps'], verbs: ['*'] };
const reports = {
  apiGroups: ['argoproj.io'],
  resources: ['workflowtaskresults'],
  verbs: ['create', 'patch'],
};
const folder = join(cluster.folder, 'bare-image');
cpSync(pathOf('busybox') ?? '', join(folder, 'echo'), { dereference: true });
const config = { Entrypoint: ['/echo'], Cmd: ['from the image'] };
const images = JSON.stringify({ [listedImage]: { entrypoint: ['/echo'], cmd: ['from the setting'] } });
await Promise.all([
  importExecutor(cluster),
  cluster
    .importImage({ name: bareImage, folder, config })
    .then(() => cluster.importImage({ name: listedImage, folder, config })),
  installCrds(cluster.kubectl),
  kubectl(
    'create -f -',
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'List',
      items: [...account('reporter', edits, reports), ...account('mute', edits)],
    }),
  ),
  cluster.kubectl(['create', 'configmap', 'settings', `--from-literal=images=${images}`]),
  eventually(() => get('serviceaccounts/default')),
]);

export const controller = (...args: string[]) =>
  startController(
    cluster.kubeconfig,
    ['--no-leader-election', `--executor-image=${executorImage}`, '--configmap=default/settings', ...args],
    cluster.start,
  );
export const { address: serverAddress } = await controller();

export const sh = (script: string, fields = {}) => ({
  image: busyboxImage,
  command: ['sh', '-c', script],
  ...fields,
});

/** Runs until it gets SIGTERM, and then exits 0. */
export const runsUntilSigterm = sh(
  'trap "echo leaving; exit 0" TERM; echo begun; while :; do sleep 1 & wait; done',
);

export const files = (paths: Record<string, string | object>) => ({
  parameters: Object.entries(paths).map(([name, path]) => ({
    name,
    valueFrom: typeof path === 'string' ? { path } : path,
  })),
});

/** A workflow of one step, `it`. With `result`, its caller uses that. */
export function workflow(name: string, template: object, { result = false, spec = {}, labels = {} } = {}) {
  const outputs = {
    parameters: [{ name: 'said', valueFrom: { parameter: '{{steps.it.outputs.result}}', default: '' } }],
  };
  const main = { name: 'main', steps: [[{ name: 'it', template: 'it' }]], ...(result && { outputs }) };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, labels },
    spec: { entrypoint: 'main', templates: [main, { name: 'it', ...template }], ...spec },
  };
}

export function fileOf(document: { metadata: { name: string } }) {
  const path = join(cluster.folder, `${document.metadata.name}.json`);
  writeFileSync(path, JSON.stringify(document));
  return path;
}

interface Node {
  displayName: string;
  phase: string;
  message?: string;
  hostNodeName?: string;
  id: string;
  outputs?: {
    artifacts?: { name: string; deleted?: boolean; s3: { key: string } }[];
    result?: string;
    exitCode?: string;
    parameters?: { name: string; value: string }[];
  };
}

export async function stepOf(name: string) {
  const nodes: Record<string, Node> = (await get(`workflows/${name}`)).status?.nodes ?? {};
  const node = Object.values(nodes).find(({ displayName }) => displayName === 'it');
  const values = Object.fromEntries(
    node?.outputs?.parameters?.map((output) => [output.name, output.value]) ?? [],
  );
  return { ...node, ...node?.outputs, values };
}

export async function ended(name: string) {
  await eventually(async () => expect((await get(`workflows/${name}`)).status).toHaveProperty('finishedAt'));
  return stepOf(name);
}

export async function run(...args: Parameters<typeof workflow>) {
  await create(workflow(...args));
  return ended(args[0]);
}

export const podsOf = async (name: string) =>
  (await get(`pods?labelSelector=workflows.argoproj.io/workflow=${name}`)).items;
export const logOf = async (name: string, container = 'main') =>
  api(`pods/${(await podsOf(name))[0].metadata.name}/log?container=${container}`);
