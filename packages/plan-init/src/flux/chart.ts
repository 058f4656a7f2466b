// Where the chart of a HelmRelease comes from.
import { metadataOf, objectAt, textAt, textsIn, type JsonObject } from '@belay/core';
import { withoutCredentials } from '@belay/helm-recovery';
import type { ChartSource } from '../draft.ts';
import type { FindObject } from './objects.ts';

export interface FluxChart {
  /** Undefined for a chart in a Git repository or a bucket, which Helm cannot fetch. */
  readonly source?: ChartSource | undefined;
  readonly helmArgs?: readonly string[] | undefined;
  readonly todo?: readonly string[] | undefined;
  readonly warning?: string | undefined;
}

export async function chartOf(spec: JsonObject, namespace: string, find: FindObject): Promise<FluxChart> {
  const follow = (reference: JsonObject | undefined, from: string): Promise<JsonObject | undefined> =>
    find(
      textAt(reference, 'kind') ?? '',
      textAt(reference, 'namespace') ?? from,
      textAt(reference, 'name') ?? '',
    );
  const missing = (reference: JsonObject | undefined): FluxChart => ({
    warning: `its ${textAt(reference, 'kind') ?? 'source'} ${textAt(reference, 'name') ?? ''} was not found`,
  });
  const chartRef = objectAt(spec, 'chartRef');
  const referred = chartRef && (await follow(chartRef, namespace));
  if (chartRef && referred === undefined) return missing(chartRef);
  if (referred && chartRef?.kind === 'OCIRepository') {
    const [digest, semver, tag] = ['digest', 'semver', 'tag'].map((field) =>
      textAt(referred, 'spec', 'ref', field),
    );
    const url = textAt(referred, 'spec', 'url') ?? '';
    return remote(referred, digest ? { chart: `${url}@${digest}` } : { chart: url, version: semver ?? tag });
  }

  const template = objectAt(referred, 'spec') ?? objectAt(spec, 'chart', 'spec');
  const [chart = '', version] = [textAt(template, 'chart'), textAt(template, 'version')];
  const sourceRef = objectAt(template, 'sourceRef');
  if (sourceRef?.kind !== 'HelmRepository')
    return {
      warning: `its chart is ${chart || 'held'} in the ${textAt(sourceRef ?? chartRef, 'kind')} ${textAt(sourceRef ?? chartRef, 'name')}, which Helm cannot fetch`,
      todo: todoOf(template),
    };
  const repository = await follow(sourceRef, (referred && metadataOf(referred).namespace) ?? namespace);
  if (repository === undefined) return missing(sourceRef);
  const url = withoutCredentials(textAt(repository, 'spec', 'url') ?? '').replace(/\/$/, '');
  const address = url.startsWith('oci://') ? { chart: `${url}/${chart}` } : { chart, repo: url };
  return { ...remote(repository, { ...address, version }), todo: todoOf(template) };
}

function remote(repository: JsonObject, address: Omit<ChartSource, 'kind'>): FluxChart {
  const { insecure, secretRef, certSecretRef, provider = 'generic' } = objectAt(repository, 'spec') ?? {};
  const needsLogin = secretRef !== undefined || certSecretRef !== undefined || provider !== 'generic';
  const comment = needsLogin
    ? 'Flux logs in to fetch this chart. Use helm registry login, or helm repo add and REPO/NAME.'
    : undefined;
  return {
    source: { kind: 'remote', ...address, comment },
    helmArgs: insecure === true ? ['--plain-http'] : [],
  };
}

function todoOf(template: JsonObject | undefined): string[] {
  const files = textsIn([template?.valuesFiles ?? [], template?.valuesFile ?? []]).filter(
    (file) => !/(^|\/)values\.yaml$/.test(file),
  );
  return files.length > 0
    ? [`Flux takes values from the chart's ${files.join(', ')}. Put those first in 'valuesFiles'.`]
    : [];
}
