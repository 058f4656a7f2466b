import { objectAt, type JsonObject } from '@belay/core';
import { instanceLabel, type WorkflowCluster } from '../harness/workflow-cluster.ts';
import { configMap, workflow } from './specs.ts';

/** The baseline for a chain like `model`: for each step one create, and one update of the Workflow that adds the same nodes. */
export async function bareChain(
  { client, workflows, configMaps }: WorkflowCluster,
  name: string,
  model: JsonObject,
): Promise<void> {
  const nodes = Object.entries(objectAt(model, 'status', 'nodes') ?? {});
  const size = (nodes.length - 1) / 2;
  let object = await client.create(workflows, workflow(name, { size, labels: { [instanceLabel]: 'bare' } }));
  for (let index = 0; index < size; index++) {
    await client.create(configMaps, configMap(`${name}-${index}`, 'ready'));
    const metadata = { ...objectAt(object, 'metadata'), managedFields: undefined };
    const status = { nodes: Object.fromEntries(nodes.slice(0, 2 * index + 3)) };
    object = await client.replace({ ...workflows, name }, { ...object, metadata, status });
  }
}
