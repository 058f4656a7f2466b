// Writes as Helm would send them, as dry runs.
import { objectAt, type JsonObject } from '@belay/core';
import type { Target, WriteOptions } from '@belay/kube';
import type { ReleaseId } from '../records/history.ts';
import { declaredFields } from './drift.ts';
import type { RequestScope } from './objects.ts';

export function dryRunAsHelm({ calls }: RequestScope, query: Record<string, string> = {}): WriteOptions {
  return { ...calls, query: { ...query, fieldManager: 'helm', dryRun: 'All' } };
}

/** What Helm's server-side apply of a release's object would make of it. */
export function dryRunApply(
  scope: RequestScope,
  release: ReleaseId,
  { target, declared }: { readonly target: Target; readonly declared: JsonObject },
  force = false,
): Promise<JsonObject> {
  const options = dryRunAsHelm(scope, { force: String(force) });
  return scope.client.patch(target, 'apply', ownedBy(release, declared), options);
}

/** With the label and the annotations that Helm adds. */
export function ownedBy(release: ReleaseId, declared: JsonObject): JsonObject {
  const fields = declaredFields(declared);
  const { name, labels, annotations } = objectAt(fields.metadata) ?? {};
  const metadata = {
    name,
    labels: { ...objectAt(labels), 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: {
      ...objectAt(annotations),
      'meta.helm.sh/release-name': release.name,
      'meta.helm.sh/release-namespace': release.namespace,
    },
  };
  return { ...fields, metadata };
}
