import { randomUUID } from 'node:crypto';
import { stringifyJson, type JsonObject } from '@belay/core';
import { KubeClient, loadAccess, type Target } from '@belay/kube';
import { afterAll, expect, inject, vi } from 'vitest';
import { runResourceStep, type ResourceStep, type StepOptions } from './index.ts';

export const access = await loadAccess({ kubeconfig: inject('kubeconfig') });
export const admin = new KubeClient(access);
afterAll(() => admin.close());

export const unique = (prefix: string) => `${prefix}-${randomUUID().slice(0, 8)}`;

export const configMap = (name: string, data: JsonObject = {}, metadata: JsonObject = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});

/** A step whose manifest may be given as objects, and whose outputs as JSONPath templates by name. */
export type Draft = Omit<ResourceStep, 'manifest' | 'outputs'> & {
  manifest?: string | JsonObject;
  documents?: JsonObject[];
  outputs?: ResourceStep['outputs'];
  read?: Record<string, string>;
};

function stepOf({ manifest, documents, outputs, read = {}, ...rest }: Draft): ResourceStep {
  return {
    ...rest,
    manifest:
      documents?.map((document) => stringifyJson(document)).join('\n---\n') ??
      (typeof manifest === 'object' ? stringifyJson(manifest) : manifest),
    outputs: outputs ?? Object.entries(read).map(([name, jsonPath]) => ({ name, jsonPath })),
  };
}

/** A namespace of its own, with ways to run steps in it and to meddle behind their backs. */
export async function workspace() {
  const namespace = unique('step');
  const resource = await admin.discovery.resolveKind('v1', 'Namespace');
  await admin.create({ resource }, { metadata: { name: namespace } });
  const owner = { name: 'wf', uid: randomUUID(), stored: false };

  const target = async (type: string, name: string): Promise<Target> => ({
    resource: await admin.discovery.resolveType(type),
    namespace,
    name,
  });

  function start(draft: Draft, options: Partial<StepOptions> = {}) {
    const [progress, warnings]: [string[], string[]] = [[], []];
    const stop = new AbortController();
    const done = runResourceStep(stepOf(draft), {
      client: admin,
      namespace,
      mark: randomUUID(),
      owner,
      signal: stop.signal,
      onProgress: (line) => progress.push(line),
      onWarning: (line) => warnings.push(line),
      ...options,
    }).then((result) => ({ ...result, progress, warnings }));
    const says = (words: string) =>
      vi.waitFor(() => expect(progress.at(-1)).toContain(words), { timeout: 60_000, interval: 5 });
    return { done, says, stop };
  }
  const run = (draft: Draft, options?: Partial<StepOptions>) => start(draft, options).done;

  async function succeed(draft: Draft, options?: Partial<StepOptions>) {
    const result = await run(draft, options);
    expect(result.error).toBeUndefined();
    return result;
  }

  return {
    namespace,
    owner,
    target,
    start,
    run,
    succeed,
    put: (...documents: JsonObject[]) => succeed({ action: 'create', documents }),
    find: async (name: string, type = 'cm') => admin.find(await target(type, name)),
    edit: async (name: string, patch: JsonObject, type = 'cm') =>
      admin.patch(await target(type, name), 'merge', patch),
    remove: async (name: string, type = 'cm') => admin.delete(await target(type, name)),

    /** A client that may do only this to ConfigMaps. */
    clientThatMay: async (...verbs: string[]) => {
      const user = unique('user');
      const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: user } };
      const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs }];
      const binding = { roleRef: { kind: 'Role', name: user }, subjects: [{ kind: 'User', name: user }] };
      const documents = [
        { ...rbac, kind: 'Role', rules },
        { ...rbac, kind: 'RoleBinding', ...binding },
      ];
      await succeed({ action: 'create', documents });
      const reviews = await admin.discovery.resolveType('subjectaccessreviews');
      const spec = { user, resourceAttributes: { namespace, resource: 'configmaps', verb: verbs[0] } };
      await expect
        .poll(() => admin.create({ resource: reviews }, { spec }), { timeout: 60_000 })
        .toMatchObject({ status: { allowed: true } });
      return new KubeClient({ ...access, impersonate: { user } }, { pollInterval: 20 });
    },
  };
}

/** A kind whose plural cannot be guessed, in a group of its own. */
export function gooseKind(version = 'v1', group = `${unique('g')}.example.com`) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    group,
    type: `flock.${group}`,
    definition: {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `flock.${group}` },
      spec: {
        group,
        scope: 'Namespaced',
        names: { kind: 'Goose', plural: 'flock' },
        versions: [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }],
      },
    },
    goose: (name: string, spec: JsonObject = {}) => ({
      apiVersion: `${group}/${version}`,
      kind: 'Goose',
      metadata: { name },
      spec,
    }),
  };
}
