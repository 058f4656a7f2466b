import { readFileSync } from 'node:fs';
import { KubeClient, loadAccess } from '@belay/kube';
import { until } from './assertions.fixture.ts';
import { fileWith, start, uniqueName } from './belay.fixture.ts';
import { kubectlFor } from './kubectl.fixture.ts';
import { installed } from './programs.ts';
import { installCrds, instanceLabel } from './workflow-cluster.ts';

export const argo = 'workflows.argoproj.io';

const groups: Record<string, string> = {
  Workflow: 'argoproj.io/v1alpha1',
  CronWorkflow: 'argoproj.io/v1alpha1',
  WorkflowTaskResult: 'argoproj.io/v1alpha1',
  ClusterWorkflowTemplate: 'argoproj.io/v1alpha1',
  WorkflowTemplate: 'argoproj.io/v1alpha1',
  Role: 'rbac.authorization.k8s.io/v1',
  RoleBinding: 'rbac.authorization.k8s.io/v1',
  Lease: 'coordination.k8s.io/v1',
};

export const nodesOf = (workflow: object) => Object.values(Object(workflow).status?.nodes ?? {}).map(Object);
export const nodeOf = (workflow: object, step: string) =>
  nodesOf(workflow).find(({ displayName }) => displayName === step);

export type TestCluster = Awaited<ReturnType<typeof connectToCluster>>;
export type TestNamespace = Awaited<ReturnType<typeof createNamespace>>;

/** Installs the CRDs. Workflows get this instance id, which keeps them from other tests' controllers. */
export async function connectToCluster(kubeconfig: string, instanceId: string | undefined) {
  const kubectl = kubectlFor(kubeconfig);
  await installCrds(kubectl);
  const client = new KubeClient(await loadAccess({ kubeconfig }));
  await until(() => client.discovery.resolveKind('argoproj.io/v1alpha1', 'Workflow').catch(() => false));
  return { kubeconfig, kubectl, client, instanceId };
}

/** A new namespace, whose `default` account may do anything with ConfigMaps and Workflows in it. */
export async function createNamespace({ kubeconfig, kubectl, client, instanceId }: TestCluster) {
  const namespace = uniqueName('team');
  const all = async (kind: string) => ({
    resource: await client.discovery.resolveKind(groups[kind] ?? 'v1', kind),
    namespace,
  });
  const one = async (kind: string, name: string) => ({ ...(await all(kind)), name });
  const make = async (kind: string, name: string, fields = {}, metadata = {}) =>
    Object(
      await client.create(await all(kind), {
        apiVersion: groups[kind] ?? 'v1',
        kind,
        metadata: { name, ...metadata },
        ...fields,
      }),
    );
  const find = async (kind: string, name: string) =>
    [await client.find(await one(kind, name))].filter(Boolean).map(Object)[0];
  const list = async (kind: string, labelSelector?: string) =>
    (await client.list(await all(kind), { labelSelector })).items.map(Object);
  const patch = async (kind: string, name: string, fields: object, subresource?: string) =>
    client.patch({ ...(await one(kind, name)), subresource }, 'merge', Object(fields));
  const when = (name: string, holds: (workflow: ReturnType<typeof Object>) => unknown) =>
    until(async () => {
      const workflow = await find('Workflow', name);
      return workflow?.status && holds(workflow) && workflow;
    });
  const submit = (name: string, spec: unknown, { labels = {}, ...metadata } = {}, fields = {}) =>
    make(
      'Workflow',
      name,
      { spec, ...fields },
      { labels: { [instanceLabel]: instanceId, ...labels }, ...metadata },
    );
  const ended = (name: string) => when(name, ({ status }) => status.finishedAt);

  /** Gives a service account these rights, and resolves once the API server enforces them. */
  const grant = async (account: string, verbs: string[], resources: string[], home = namespace) => {
    const name = uniqueName('role');
    await make('Role', name, { rules: [{ apiGroups: ['', 'argoproj.io'], resources, verbs }] });
    const subjects = [{ kind: 'ServiceAccount', name: account, namespace: home }];
    await make('RoleBinding', name, { roleRef: { kind: 'Role', name }, subjects });
    const spec = {
      user: `system:serviceaccount:${home}:${account}`,
      resourceAttributes: { namespace, verb: verbs[0], resource: resources[0] },
    };
    const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    await until(
      async () => Object(await client.request({ method: 'POST', path, body: { spec } })).status.allowed,
    );
  };

  const runArgo = async (line: string, stdin?: string) => {
    const flags = ['-n', namespace, ...(instanceId ? ['--instanceid', instanceId] : [])];
    const env = { ARGO_SERVER: undefined };
    return start(await installed('argo'), [...line.split(' '), ...flags], { kubeconfig, stdin, env }).ended;
  };

  await make('Namespace', namespace);
  await grant('default', ['*'], ['configmaps', 'workflows']);
  return {
    namespace,
    all,
    make,
    find,
    list,
    patch,
    when,
    submit,
    ended,
    grant,
    names: async (kind: string) =>
      (await list(kind))
        .map(({ metadata }) => String(metadata.name))
        .filter((name) => name !== 'kube-root-ca.crt'),
    remove: async (kind: string, name: string, options = {}) => client.delete(await one(kind, name), options),
    run: async (...workflow: Parameters<typeof submit>) => ended((await submit(...workflow)).metadata.name),
    /** Resolves once the step is stored as Running. */
    reaches: (name: string, step: string) =>
      when(name, (workflow) => nodeOf(workflow, step)?.phase === 'Running'),
    setGate: (name: string, state: string) => patch('ConfigMap', name, { data: { state } }),
    podOf: (name: string, step: string) =>
      until(async () =>
        (await list('Pod', `${argo}/workflow=${name}`)).find(({ metadata }) =>
          metadata.name.startsWith(`${name}-${step}-`),
        ),
      ),
    /** Sets a pod's status as a kubelet would: running or, given an exit code, ended. */
    report: (name: string, exitCode?: number) =>
      patch('Pod', name, { status: podStatus(exitCode) }, 'status'),
    kubectl: (line: string, stdin?: string) => kubectl(`-n ${namespace} ${line}`, stdin),
    argo: runArgo,
    /** The standard output of Argo's CLI. Rejects unless it exits 0. */
    async cli(line: string, stdin?: string) {
      const { status, stdout, stderr } = await runArgo(line, stdin);
      if (status !== 0) throw new Error(`argo ${line}: ${stderr}`);
      return stdout;
    },
    /** The path of a kubeconfig for one of its accounts. */
    async kubeconfigOf(account: string) {
      const token = (await kubectl(`-n ${namespace} create token ${account}`)).trim();
      return kubeconfigWith(kubeconfig, { token });
    },
  };
}

export function kubeconfigWith(kubeconfig: string, user: object) {
  const config = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  return fileWith(JSON.stringify({ ...config, users: [{ name: 'admin', user }] }), 'kubeconfig');
}

function podStatus(exitCode: number | undefined) {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const state =
    exitCode === undefined ? { running: { startedAt: now } } : { terminated: { exitCode, finishedAt: now } };
  const main = { name: 'main', image: 'work', imageID: '', ready: false, restartCount: 0, state };
  const phase = exitCode === undefined ? 'Running' : exitCode === 0 ? 'Succeeded' : 'Failed';
  return { phase, containerStatuses: [main] };
}
