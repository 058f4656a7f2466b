// The kinds of workflow in the soak.
import type { JsonObject } from '@belay/core';
import { busyboxImage } from '../../harness/node/cluster.ts';
import type { WorkflowCluster } from '../../harness/workflow-cluster.ts';
import type { Job } from './job.ts';
import { ledger, type Receivers } from './receivers.ts';

interface JobKind {
  /** Milliseconds between two of them. */
  readonly every: number;
  readonly jobOf: (name: string, cluster: WorkflowCluster, receivers: Receivers) => Job;
}

const outcomeUnknown = /not safe to repeat|was not sent again/;

function sequence(...templates: readonly JsonObject[]): JsonObject {
  const named = templates.map((template, index) => ({ name: `s${index}`, ...template }));
  const steps = named.map(({ name }) => [{ name, template: name }]);
  return { entrypoint: 'main', templates: [{ name: 'main', steps }, ...named] };
}

function lacking(effects: readonly string[], ...wanted: readonly string[]): string | undefined {
  const lost = wanted.find((effect) => !effects.includes(effect));
  return lost && `it succeeded, but ${lost} never arrived`;
}

/** Creates two objects with generated names, and between them one that it waits for. */
function gated(name: string, { client, configMaps }: WorkflowCluster): Job {
  const creating = (metadata: JsonObject, successCondition?: string): JsonObject => {
    const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...metadata, labels: { job: name } } };
    return { resource: { action: 'create', manifest: JSON.stringify(object), successCondition } };
  };
  const note = creating({ generateName: 'note-' });
  const open = { data: { state: 'open' } };
  return {
    spec: sequence(note, creating({ name }, 'data.state == open'), note),
    when: ['waiting for data.state', (calls) => client.patch({ ...configMaps, name }, 'merge', open, calls)],
    async missing(calls) {
      const { items } = await client.list(configMaps, {
        ...calls,
        labelSelector: `job=${name}`,
        metadataOnly: true,
      });
      for (const { metadata } of items)
        await client.delete({ ...configMaps, name: metadata.name ?? '' }, {}, calls);
      return items.length === 3 ? undefined : `it made ${items.length} objects, not 3`;
    },
  };
}

/** Under a mutex, appends twice to one shared list. */
function appending(name: string, _: WorkflowCluster, receivers: Receivers): Job {
  const append = (what: string): JsonObject => {
    const manifest = JSON.stringify([
      { op: 'add', path: '/imagePullSecrets/-', value: { name: `${name}.${what}` } },
    ]);
    return { resource: { action: 'patch', mergeStrategy: 'json', flags: ['sa', ledger], manifest } };
  };
  return {
    spec: { ...sequence(append('start'), append('end')), synchronization: { mutexes: [{ name: ledger }] } },
    missing: async () => lacking(await receivers.appended(), `${name}/start`, `${name}/end`),
    mayEnd: outcomeUnknown,
  };
}

function posting(name: string, _: WorkflowCluster, { url, requests }: Receivers): Job {
  return {
    spec: sequence({ http: { method: 'POST', url: `${url}/${name}/post` } }),
    missing: () => lacking(requests, `${name}/post`),
    mayEnd: outcomeUnknown,
  };
}

/** Under a mutex, a pod works for some seconds, and ignores SIGTERM. */
function working(name: string, _: WorkflowCluster, { url, requests }: Receivers): Job {
  const script = `trap '' TERM; say() { wget -qO- "$0/$1"; }; say start; for _ in $(seq 16); do say tick; sleep 0.25; done; say end`;
  const container = { image: busyboxImage, command: ['sh', '-c', script, `${url}/${name}`] };
  return {
    spec: sequence({ container, synchronization: { mutexes: [{ name: 'worker' }] } }),
    missing: () => lacking(requests, `${name}/start`, `${name}/end`),
    mayEnd: /pod deleted/,
  };
}

/** The same, in a workflow that is deleted while its pod works. */
function abandoned(name: string, cluster: WorkflowCluster, receivers: Receivers): Job {
  const { client, workflows } = cluster;
  return {
    ...working(name, cluster, receivers),
    when: ['"hostNodeName"', (calls) => client.delete({ ...workflows, name }, {}, calls)],
    mayEnd: /deleted/,
  };
}

/** The names of those that share the mutex `worker` begin with that word. */
export const jobKinds: Readonly<Record<string, JobKind>> = {
  gated: { every: 500, jobOf: gated },
  appending: { every: 1000, jobOf: appending },
  posting: { every: 8000, jobOf: posting },
  worker: { every: 31_000, jobOf: working },
  'worker-abandoned': { every: 67_000, jobOf: abandoned },
};
