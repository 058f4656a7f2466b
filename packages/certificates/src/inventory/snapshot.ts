import type { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { BelayError, readTextFile, type JsonObject } from '@belay/core';
import { readHistory, valueIn } from '@belay/helm-recovery';
import { isSecretOrConfigMap } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { readKubeconfigFile, type KubeconfigFile } from '../files/kubeconfig-file.ts';
import type { AuthorityEntry, Pki, PkiPlan } from '../schema/schema.ts';
import { parseCertificates } from '../x509/pem.ts';
import { installedRelease, type InstalledRelease } from './installed-release.ts';
import {
  allLocations,
  bundleLocations,
  componentsAmong,
  decodeValue,
  describeLocation,
  filesAmong,
  type PemLocation,
} from './locations.ts';

/** A plan, with the folder that its files are relative to and the cluster that has its releases. */
export interface PlanScope {
  readonly session: ClusterSession;
  readonly plan: PkiPlan;
  readonly folder: string;
}

export async function readSnapshot({ session, plan, folder }: PlanScope): Promise<PlanSnapshot> {
  const { cluster, signal } = session;
  signal?.throwIfAborted();
  const locations = allLocations(plan);
  const files = new Map<string, string>();
  for (const file of filesAmong(locations)) {
    const path = resolve(folder, file);
    if (existsSync(path)) files.set(file, await readTextFile(path));
  }
  const releases = new Map<string, InstalledRelease>();
  for (const { id, name, namespace = cluster.namespace } of plan.components) {
    if (!componentsAmong(locations).includes(id)) continue;
    const history = await session.request((calls) => readHistory(cluster, { name, namespace }, calls));
    const release = installedRelease(history);
    if (release !== undefined) releases.set(id, release);
  }
  return new PlanSnapshot(files, releases, await readKubeconfigs(plan, folder));
}

/** The files under `trustedBy` that are kubeconfigs. */
export async function readKubeconfigs({ authorities }: Pki, folder: string): Promise<KubeconfigFile[]> {
  const kubeconfigs: KubeconfigFile[] = [];
  for (const file of new Set(filesAmong(authorities.flatMap(bundleLocations)))) {
    const found = await readKubeconfigFile(file, folder);
    if (found !== undefined) kubeconfigs.push(found);
  }
  return kubeconfigs;
}

/** What a plan's locations hold at one moment: its files, and the values of its releases' newest revisions. */
export class PlanSnapshot {
  readonly #files: ReadonlyMap<string, string>;
  readonly #releases: ReadonlyMap<string, InstalledRelease>;
  readonly kubeconfigs: readonly KubeconfigFile[];

  constructor(
    files: ReadonlyMap<string, string>,
    releases: ReadonlyMap<string, InstalledRelease>,
    kubeconfigs: readonly KubeconfigFile[] = [],
  ) {
    this.#files = files;
    this.#releases = releases;
    this.kubeconfigs = kubeconfigs;
  }

  /** The kubeconfig in a file under `trustedBy`; undefined if the file is not one. */
  kubeconfig(file: string): KubeconfigFile | undefined {
    return this.kubeconfigs.find((found) => found.file === file);
  }

  kubeconfigsOf(entry: AuthorityEntry): KubeconfigFile[] {
    return filesAmong(bundleLocations(entry)).flatMap((file) => this.kubeconfig(file) ?? []);
  }

  /** Undefined when the location holds nothing. For a kubeconfig, it is the authorities of its clusters. */
  pemAt(location: PemLocation | undefined): string | undefined {
    if (location === undefined) return undefined;
    if ('file' in location) {
      const [kubeconfig, text] = [this.kubeconfig(location.file), this.#files.get(location.file)];
      if (kubeconfig) return kubeconfig.clusters.map(({ authority }) => authority.pem).join('\n');
      return text?.trim() ? text : undefined;
    }
    const { values, defaults } = this.release(location.component);
    const text = valueIn(values, location.path) ?? valueIn(defaults, location.path);
    return text && decodeValue(text, location);
  }

  /** The first certificate at a location. `object` names it if it is damaged. */
  leafAt(location: PemLocation, object = describeLocation(location)): X509Certificate | undefined {
    return parseCertificates(this.pemAt(location) ?? '', object)[0];
  }

  release(component: string): InstalledRelease {
    const release = this.#releases.get(component);
    if (release !== undefined) return release;
    throw new BelayError('NoSuchRelease', 'it is not installed, or its record cannot be read', {
      object: `component ${component}`,
      remedy: 'Check its namespace, or install it with belay upgrade --plan.',
    });
  }

  /** A release's objects, and its hooks that are Secrets or ConfigMaps, since workloads may mount those too. */
  objectsOf(component: string): JsonObject[] {
    const release = this.release(component);
    return [...release.objects(), ...release.hooks().filter(isSecretOrConfigMap)];
  }
}
