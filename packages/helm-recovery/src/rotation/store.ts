import { BelayError, checkShape, parseYaml, stringifyJson, textAt } from '@belay/core';
import { describeTarget, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import { forcedApply } from '../live/objects.ts';
import type { ReleaseId } from '../records/history.ts';
import { rotationHistorySchema, type RotationHistory } from './rotation-history.ts';

/** The ConfigMap that holds a release's rotation history, in the release's namespace. */
export function configMapName({ name }: ReleaseId): string {
  return `belay-certs-${name}`;
}

export async function readRotationHistory(
  client: KubeClient,
  release: ReleaseId,
  calls: CallOptions,
): Promise<RotationHistory> {
  const target = await configMapOf(client, release, calls);
  const found = await client.find(target, calls);
  if (found === undefined) return [];
  const [document] = parseYaml(textAt(found, 'data', 'ledger') ?? '');
  const { value } = checkShape(rotationHistorySchema, document?.value);
  if (value !== undefined && textAt(found, 'data', 'format') === '1') return value;
  throw new BelayError('UnexpectedReply', 'this is not a record of rotations in format 1', {
    object: describeTarget(target),
    remedy: 'Use the Belay that wrote it, or delete it to go by the values files again.',
  });
}

export async function writeRotationHistory(
  client: KubeClient,
  release: ReleaseId,
  rotations: RotationHistory,
  calls: CallOptions,
): Promise<void> {
  const target = await configMapOf(client, release, calls);
  const data = { format: '1', ledger: stringifyJson(rotations, 2) };
  const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: target.name }, data };
  await client.patch(target, 'apply', body, { ...calls, query: forcedApply });
}

async function configMapOf(client: KubeClient, release: ReleaseId, calls: CallOptions): Promise<Target> {
  const resource = await client.discovery.resolveKind('v1', 'ConfigMap', calls);
  return { resource, namespace: release.namespace, name: configMapName(release) };
}
