import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { BelayError, readTextFile, textAt, type JsonObject } from '@belay/core';
import {
  contentsOf,
  diagnose,
  readHistory,
  valueIn,
  type Contents,
  type HelmCluster,
  type History,
  type Release,
} from '@belay/helm-recovery';
import type { CallOptions } from '@belay/kube';
import { isCarrier } from '../cluster/objects.ts';
import { readKubeconfigHolder, type KubeconfigHolder } from '../files/kubeconfig-file.ts';
import type { AuthorityEntry, PkiPlan } from '../schema/schema.ts';
import {
  decode,
  holdersOf,
  homesOf,
  isValueOf,
  signersOf,
  type ChartValue,
  type Home,
  type Place,
} from './locations.ts';

export interface RevisionContents extends Contents {
  readonly number: number;
  /** Its name and version. */
  readonly chart: string;
}

/** A release, with the contents of its newest revision. */
export interface Installed extends RevisionContents, Release {
  /** The last revision that worked. */
  readonly deployed: RevisionContents | undefined;
  /** Those since, which failed or were cut off. */
  readonly attempts: readonly RevisionContents[];
}

function installedIn(history: History): Installed | undefined {
  const { state, lastGood } = diagnose(history);
  const revisions = history.revisions.flatMap((revision) => {
    const isWanted = revision.number >= (lastGood ?? 0);
    const contents = isWanted ? contentsOf(revision) : undefined;
    if (contents === undefined) return [];
    const chart = ['name', 'version']
      .map((field) => textAt(revision.body, 'chart', 'metadata', field))
      .join(' ');
    return { ...contents, number: revision.number, chart };
  });
  const newest = revisions.at(-1);
  if (newest === undefined || state === 'uninstalled' || state === 'undecodable') return undefined;
  const deployed = revisions.find(({ number }) => number === lastGood);
  const attempts = revisions.filter((revision) => revision !== deployed);
  return { ...newest, name: history.name, namespace: history.namespace, deployed, attempts };
}

/** Every place that a plan names. */
export function homesIn({ authorities, certificates }: PkiPlan): Home[] {
  return [
    ...authorities.flatMap((entry) => [
      ...holdersOf(entry).map((certificate) => ({ certificate })),
      ...signersOf(entry),
    ]),
    ...certificates.flatMap(homesOf),
  ];
}

/** Those of its places that are values of one component. */
export function valuesOf(component: string, plan: PkiPlan): ChartValue[] {
  return homesIn(plan)
    .flatMap(({ certificate, key }) => [certificate, key])
    .filter((place) => isValueOf(component, place));
}

/** What is in a plan's places at one moment: its files, and the values of its releases' newest revisions. */
export class Holdings {
  readonly #files: ReadonlyMap<string, string>;
  readonly #kubeconfigs: readonly KubeconfigHolder[];
  readonly #releases: ReadonlyMap<string, Installed>;

  constructor(
    files: ReadonlyMap<string, string>,
    releases: ReadonlyMap<string, Installed>,
    kubeconfigs: readonly KubeconfigHolder[] = [],
  ) {
    this.#files = files;
    this.#kubeconfigs = kubeconfigs;
    this.#releases = releases;
  }

  static async read(
    site: { plan: PkiPlan; folder: string; cluster: HelmCluster },
    calls: CallOptions,
  ): Promise<Holdings> {
    const { plan, folder, cluster } = site;
    const places = homesIn(plan).flatMap(({ certificate, key }) => (key ? [certificate, key] : certificate));
    const files = new Map<string, string>();
    const own = plan.authorities.flatMap(({ certFile, keyFile }) => [certFile, keyFile]);
    for (const file of [...own, ...places.flatMap((place) => ('file' in place ? place.file : []))]) {
      const path = resolve(folder, file);
      if (existsSync(path)) files.set(file, await readTextFile(path));
    }
    const kubeconfigs: KubeconfigHolder[] = [];
    for (const place of plan.authorities.flatMap(holdersOf)) {
      const found = 'file' in place ? await readKubeconfigHolder(place.file, folder) : undefined;
      if (found !== undefined) kubeconfigs.push(found);
    }
    const releases = new Map<string, Installed>();
    for (const { id, name, namespace = cluster.namespace } of plan.components) {
      if (!places.some((place) => 'component' in place && place.component === id)) continue;
      const installed = installedIn(await readHistory(cluster, { name, namespace }, calls));
      if (installed !== undefined) releases.set(id, installed);
    }
    return new Holdings(files, releases, kubeconfigs);
  }

  /** The kubeconfig in a file that is listed under `trustedBy`, if that is what it holds. */
  kubeconfig(file: string): KubeconfigHolder | undefined {
    return this.#kubeconfigs.find((found) => found.file === file);
  }

  kubeconfigsOf({ trustedBy = [] }: AuthorityEntry): KubeconfigHolder[] {
    return trustedBy.flatMap(({ file }) => (file && this.kubeconfig(file)) || []);
  }

  /** The PEM there, which in a kubeconfig is that of its clusters; undefined when there is nothing. */
  at(place: Place | undefined): string | undefined {
    if (place === undefined) return undefined;
    const kubeconfig = 'file' in place ? this.kubeconfig(place.file) : undefined;
    if (kubeconfig) return kubeconfig.clusters.map(({ authority }) => authority.pem).join('\n');
    if ('file' in place) return this.#files.get(place.file)?.trim() ? this.#files.get(place.file) : undefined;
    const text = this.valueAt(place);
    return text && decode(text, place);
  }

  /** As the chart gets it. */
  valueAt({ component, path }: ChartValue): string | undefined {
    const { values, defaults } = this.release(component);
    return valueIn(values, path) ?? valueIn(defaults, path);
  }

  release(component: string): Installed {
    const installed = this.#releases.get(component);
    if (installed !== undefined) return installed;
    throw new BelayError('NoSuchRelease', 'it is not installed, or its record cannot be read', {
      object: `component ${component}`,
      remedy: 'Check its namespace, or install it with belay upgrade --plan.',
    });
  }

  /** With the Secrets and ConfigMaps that are hooks, which workloads may mount too. */
  objectsOf(component: string): JsonObject[] {
    const release = this.release(component);
    return [...release.objects(), ...release.hooks().filter(isCarrier)];
  }
}
