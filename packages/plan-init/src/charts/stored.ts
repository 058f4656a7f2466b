// The chart in a release's record. Helm stores all of it but its subcharts.
import { listAt, objectAt, textAt, type Json } from '@belay/core';
import type { Revision } from '@belay/helm-recovery';
import { toYaml } from '../yaml.ts';

export interface ChartId {
  readonly name: string;
  readonly version: string;
}

export function chartIdOf(revision: Revision | undefined): ChartId | undefined {
  const { name, version } = revision?.fields.chart?.metadata ?? {};
  return name && version ? { name, version } : undefined;
}

/** By path. Undefined for a chart with subcharts, and for one with a path that leads out of its folder. */
export function storedFiles({ body, manifest, defaults }: Revision): Map<string, Buffer> | undefined {
  const chart = objectAt(body, 'chart');
  const dependencies = [
    ...listAt(chart, 'metadata', 'dependencies'),
    ...listAt(chart, 'lock', 'dependencies'),
  ];
  if (dependencies.length > 0 || /^# Source: [^/]+\/charts\//m.test(manifest)) return undefined;
  const decode = (data: Json | undefined): Buffer => Buffer.from(textAt(data) ?? '', 'base64');
  const files = new Map([
    ...[...listAt(chart, 'templates'), ...listAt(chart, 'files')].map(
      (file) => [textAt(file, 'name') ?? '', decode(objectAt(file)?.data)] as const,
    ),
    ['Chart.yaml', Buffer.from(toYaml(objectAt(chart, 'metadata') ?? {}))],
    ['values.yaml', Buffer.from(toYaml(defaults))],
    ...(chart?.schema ? [['values.schema.json', decode(chart.schema)] as const] : []),
  ]);
  const isInside = (path: string): boolean =>
    path.split(/[/\\]/).every((part) => part !== '' && part !== '..');
  return [...files.keys()].every(isInside) ? files : undefined;
}
