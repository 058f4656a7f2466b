// Where the chart of a helmfile's release comes from.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { listAt, objectAt, parseYaml, readTextFile, textAt, type JsonObject } from '@belay/core';
import { withoutCredentials } from '@belay/helm-recovery';
import type { ChartSource } from '../draft.ts';
import type { ReleaseCall } from './call.ts';
import type { HelmfileState } from './run.ts';

interface HelmfileChart {
  readonly source: ChartSource | undefined;
  readonly helmArgs: readonly string[];
  readonly todo: readonly string[];
}

export async function chartOf(
  { path, state }: HelmfileState,
  release: JsonObject,
  call: ReleaseCall,
): Promise<HelmfileChart> {
  const chart = textAt(state, 'chart') || textAt(release, 'chart') || textAt(release, 'directory') || '';
  const version = call.version ?? textAt(release, 'version');
  const known = (source: ChartSource, helmArgs: string[] = []): HelmfileChart => ({
    source,
    helmArgs,
    todo: [],
  });
  const unknown = (todo: string): HelmfileChart => ({ source: undefined, helmArgs: [], todo: [todo] });

  const local = resolve(dirname(path), chart);
  if (existsSync(local)) {
    if (statSync(local).isFile()) return known({ kind: 'local', chart: local });
    if (!existsSync(join(local, 'Chart.yaml')))
      return unknown(
        `helmfile makes a chart of the manifests or the kustomization in ${chart}, and a plan cannot. Make it a chart.`,
      );
    const dependencies = listAt(
      parseYaml(await readTextFile(join(local, 'Chart.yaml')))[0]?.value,
      'dependencies',
    );
    return known({ kind: 'local', chart: local }, dependencies.length > 0 ? ['--dependency-update'] : []);
  }
  if (/^\w+::|^(s3|git|ssh):\/\//.test(chart) || release.forceGoGetter === true)
    return unknown(
      `helmfile fetches the chart from ${withoutCredentials(chart)}, and Helm cannot. Check it out, and give its folder.`,
    );

  const [prefix, ...rest] = chart.split('/');
  const repository = objectAt(
    listAt(state, 'repositories').find((entry) => textAt(entry, 'name') === prefix),
  );
  const url = textAt(repository, 'url')?.replace(/\/$/, '');
  if (repository === undefined || url === undefined)
    return known({ kind: 'remote', chart: withoutCredentials(chart), version });
  const name = rest.join('/');
  const flags = [
    ...(repository.skipTLSVerify ? ['--insecure-skip-tls-verify'] : []),
    ...(repository.plainHttp ? ['--plain-http'] : []),
    ...(repository.verify ? ['--verify'] : []),
  ];
  if (repository.oci)
    return known({ kind: 'remote', chart: `oci://${url.replace(/^\w+:\/\//, '')}/${name}`, version }, flags);
  // helmfile has added the repository to Helm, with the credentials that must not show in a plan.
  const variable = `${prefix?.toUpperCase().replaceAll('-', '_')}_PASSWORD`;
  const isPrivate =
    ['password', 'caFile', 'certFile', 'managed'].some((field) => repository[field]) ||
    variable in process.env ||
    withoutCredentials(url) !== url;
  const comment = `helm repo add ${prefix} ${withoutCredentials(url)}, with your credentials.`;
  return known(
    isPrivate
      ? { kind: 'remote', chart, version, comment }
      : { kind: 'remote', chart: name, repo: url, version },
    flags,
  );
}
