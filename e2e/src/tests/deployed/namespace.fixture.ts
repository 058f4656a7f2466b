import { expect, inject } from 'vitest';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { outputOf, startCommand } from '../../harness/command.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { example, fieldsOf } from '../docs/page.fixture.ts';

export const polling = { timeout: 240_000, interval: 500 };

export function kubectl(args: string | readonly string[], stdin?: string) {
  const { execPrefix, kubectl: program } = inject('deployed');
  const words = typeof args === 'string' ? args.split(' ') : args;
  return outputOf(startCommand([...execPrefix, ...program, ...words], { stdin }));
}

export function helm(major: 3 | 4, args: readonly string[]) {
  const { execPrefix, helm: environments } = inject('deployed');
  return outputOf(startCommand([...execPrefix, 'helm', ...args], { env: environments[major] }));
}

export const rule = (group: string, resource: string, verbs: string) => ({
  apiGroups: [group],
  resources: [resource],
  verbs: verbs.split(' '),
});

/** All that Argo documents for its executor. */
export const [executorRule] = fieldsOf(example('docs/controller.md', 'rules:')).rules;

/** A new namespace at the `restricted` Pod Security level. */
export async function restrictedNamespace(prefix: string, rules: readonly object[] = []) {
  const name = uniqueName(prefix);
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await kubectl(
    'create --validate=false -f -',
    JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } }),
  );
  return withRunnerAccount(name, rules);
}

/** Adds the account `runner` to a namespace, with these rights there. */
export async function withRunnerAccount(namespace: string, rules: readonly object[]) {
  const run = (line: string, stdin?: string) => kubectl(`--namespace=${namespace} ${line}`, stdin);
  const get = async (what: string) => JSON.parse(await run(`get ${what} -o json`));
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const metadata = { name: 'runner' };
  const subjects = [{ kind: 'ServiceAccount', name: 'runner', namespace }];
  const items = [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    { apiVersion, kind: 'Role', metadata, rules },
    {
      apiVersion,
      kind: 'RoleBinding',
      metadata,
      subjects,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'runner' },
    },
  ];
  await run('create --validate=false -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

  const submit = async (manifest: object) =>
    (await run('create --validate=false -f - -o jsonpath={.metadata.name}', JSON.stringify(manifest))).trim();
  const ended = async (name: string) => {
    await run(`wait workflow/${name} --for=condition=Completed --timeout=4m`);
    return get(`workflow/${name}`);
  };
  return {
    namespace,
    kubectl: run,
    get,
    submit,
    ended,
    /** The finished Workflow, which has to have succeeded. */
    succeeded: async (name: string) => {
      const finished = await ended(name);
      expect(finished.status.phase, messagesOf(finished)).toBe('Succeeded');
      return finished;
    },
    podsOf: async (name: string) => (await get(`pods -l workflows.argoproj.io/workflow=${name}`)).items,
  };
}

/** Starts at the first template, as `runner`. */
export function workflow(
  templates: readonly { name: string; [field: string]: unknown }[],
  { instance, ...spec }: { instance?: string | undefined; [field: string]: unknown } = {},
) {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { generateName: 'test-', labels: { [instanceLabel]: instance } },
    spec: { entrypoint: templates[0]?.name, serviceAccountName: 'runner', templates, ...spec },
  };
}

export function nodesOf({ status }) {
  return Object.values<Record<string, string>>(status?.nodes ?? {});
}

export function messagesOf(finished) {
  return [finished.status, ...nodesOf(finished)].map(({ message }) => message).join('\n');
}

export function outputsOf({ status }) {
  return Object.fromEntries((status.outputs?.parameters ?? []).map(({ name, value }) => [name, value]));
}
