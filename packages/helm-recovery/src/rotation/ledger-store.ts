import { BelayError, checkShape, parseYaml, stringifyJson, textAt } from '@belay/core';
import { describeTarget, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import type { Release } from '../records/history.ts';
import { ledgerSchema, type Ledger } from './ledger.ts';

/** The ConfigMap, in the release's namespace. */
export function ledgerName({ name }: Release): string {
  return `belay-certs-${name}`;
}

export async function readRotationHistory(
  client: KubeClient,
  release: Release,
  calls: CallOptions,
): Promise<Ledger> {
  const target = await ledgerOf(client, release, calls);
  const found = await client.find(target, calls);
  if (found === undefined) return [];
  const { value } = checkShape(ledgerSchema, parseYaml(textAt(found, 'data', 'ledger') ?? '')[0]?.value);
  if (value !== undefined && textAt(found, 'data', 'format') === '1') return value;
  throw new BelayError('UnexpectedReply', 'this is not a record of rotations in format 1', {
    object: describeTarget(target),
    remedy: 'Use the Belay that wrote it, or delete it to go by the values files again.',
  });
}

export async function writeRotationHistory(
  client: KubeClient,
  release: Release,
  ledger: Ledger,
  calls: CallOptions,
): Promise<void> {
  const target = await ledgerOf(client, release, calls);
  const data = { format: '1', ledger: stringifyJson(ledger, 2) };
  const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: target.name }, data };
  await client.patch(target, 'apply', body, { ...calls, query: { fieldManager: 'belay', force: 'true' } });
}

async function ledgerOf({ discovery }: KubeClient, release: Release, calls: CallOptions): Promise<Target> {
  const resource = await discovery.resolveKind('v1', 'ConfigMap', calls);
  return { resource, namespace: release.namespace, name: ledgerName(release) };
}
