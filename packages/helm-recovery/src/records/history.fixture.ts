import { gzipSync } from 'node:zlib';
import type { History } from './history.ts';
import { revisionOf } from './revision.ts';

export const writtenAt = Date.parse('2030-01-01T00:00:00Z');

interface Extras {
  readonly description?: string;
  readonly labels?: Record<string, string>;
  readonly body?: object;
  readonly data?: string;
  readonly metadata?: object;
}

/** A record as Helm's Secret driver stores it. */
export function record(number: number, status: string, extras: Extras = {}) {
  const body = {
    name: 'web',
    version: number,
    info: { status, description: extras.description },
    ...extras.body,
  };
  const data = extras.data ?? gzipSync(JSON.stringify(body)).toString('base64');
  return revisionOf({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: `sh.helm.release.v1.web.v${number}`,
      creationTimestamp: new Date(writtenAt).toISOString(),
      labels: { owner: 'helm', name: 'web', status, ...extras.labels },
      ...extras.metadata,
    },
    data: { release: btoa(data) },
  });
}

/** From lines such as `2 superseded: Upgrade complete`. */
export function historyOf(...lines: readonly (string | ReturnType<typeof record>)[]): History {
  const revisions = lines.map((line) => {
    if (typeof line !== 'string') return line;
    const [, number, status = '', description] = /^(\d+) ([-\w]+)(?:: (.*))?$/s.exec(line) ?? [];
    return record(Number(number), status, { description });
  });
  return { name: 'web', namespace: 'shop', driver: 'secret', revisions };
}

/** A record of Flux's that is kept apart from its objects. */
export const storedApart = (number: number, status: string) =>
  record(number, status, { body: { namespace: 'apps' } });

/** A record of an object that Flux has labelled. */
export function managedByFlux(number: number, status: string) {
  const labels = '    helm.toolkit.fluxcd.io/name: web\n    helm.toolkit.fluxcd.io/namespace: flux\n';
  return record(number, status, { body: { manifest: `metadata:\n  labels:\n${labels}` } });
}
