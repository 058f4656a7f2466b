import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { BelayError, readTextFile, type JsonObject } from '@belay/core';
import { contentsOf, readHistory, type Contents, type HelmCluster, type Release } from '@belay/helm-recovery';
import type { CallOptions } from '@belay/kube';
import { valueIn, type Plan } from '@belay/upgrade-plan';
import { decode, holdersOf, homesOf, signersOf, type ChartValue, type Home, type Place } from './place.ts';

export interface Installed extends Contents, Release {}

/** Every place that a plan names. */
export function homesIn({ authorities, certificates }: Plan): Home[] {
  return [
    ...authorities.flatMap((entry) => [
      ...holdersOf(entry).map((certificate) => ({ certificate })),
      ...signersOf(entry),
    ]),
    ...certificates.flatMap(homesOf),
  ];
}

/** What is in a plan's places at one moment: its files, and the values of its releases' newest revisions. */
export class Holdings {
  readonly #files: ReadonlyMap<string, string>;
  readonly #releases: ReadonlyMap<string, Installed>;

  constructor(files: ReadonlyMap<string, string>, releases: ReadonlyMap<string, Installed>) {
    this.#files = files;
    this.#releases = releases;
  }

  static async read(
    site: { plan: Plan; folder: string; cluster: HelmCluster },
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
    const releases = new Map<string, Installed>();
    for (const { id, name, namespace = cluster.namespace } of plan.components) {
      if (!places.some((place) => 'component' in place && place.component === id)) continue;
      const newest = (await readHistory(cluster, { name, namespace }, calls)).revisions.at(-1);
      const contents = newest && contentsOf(newest);
      if (contents !== undefined) releases.set(id, { ...contents, name, namespace });
    }
    return new Holdings(files, releases);
  }

  /** The PEM there; undefined when there is nothing. */
  at(place: Place | undefined): string | undefined {
    if (place === undefined) return undefined;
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

  objectsOf(component: string): JsonObject[] {
    return this.release(component).objects();
  }
}
