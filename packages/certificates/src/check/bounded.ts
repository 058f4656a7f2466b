// `belay certs check` for a server, whose memory and time are shared with others.
import { setImmediate } from 'node:timers/promises';
import { stringifyJson, objectAt, textAt, type KubeObject } from '@belay/core';
import { OperationContext, type HelmCluster } from '@belay/helm-recovery';
import { describeTarget, type Selectors } from '@belay/kube';
import { isSecretOrConfigMap } from '../cluster/objects.ts';
import { ClusterSession } from '../cluster/session.ts';
import { clusterTargets } from './cluster-targets.ts';
import { dataTargets } from './data-targets.ts';
import { reportsOn, sortedByExpiry, type CertificateReport } from './report.ts';

export interface CheckLimits {
  /** Of the objects that are kept in memory, as JSON. */
  readonly bytes: number;
  /** Found in Secrets and ConfigMaps. Each takes time to parse. */
  readonly certificates: number;
  /** After this long, nothing more is read, and what has been found is reported. */
  readonly milliseconds: number;
}

export interface BoundedCheckOptions {
  readonly namespace: string | undefined;
  /** A certificate is flagged if it expires within this many milliseconds. */
  readonly within: number;
  readonly limits: CheckLimits;
  readonly signal: AbortSignal;
}

export interface BoundedCheck {
  readonly certificates: readonly CertificateReport[];
  /** What was not looked at, for want of rights or because of a limit. */
  readonly warnings: readonly string[];
}

export async function checkWithinLimits(
  cluster: HelmCluster,
  { namespace, within, limits, signal }: BoundedCheckOptions,
): Promise<BoundedCheck> {
  const warnings: string[] = [];
  const onWarning = (warning: string): void => void warnings.push(warning);
  const operation = new OperationContext('the check', { deadline: limits.milliseconds, onWarning });
  const reports: CertificateReport[] = [];
  for (const target of await clusterTargets(
    new BoundedSession(cluster, operation, signal, limits),
    namespace,
  )) {
    reports.push(...reportsOn(target, { now: Date.now(), within }));
    await setImmediate(undefined, { signal });
  }
  return { certificates: sortedByExpiry(reports), warnings: withRefusalsJoined(warnings) };
}

/** Someone with rights in one namespace is refused the same five lists at every check. */
function withRefusalsJoined(warnings: readonly string[]): string[] {
  const ending = ' were not looked at, since you may not list them';
  const refused = warnings.filter((each) => each.endsWith(ending)).map((each) => each.replace(ending, ''));
  const others = warnings.filter((each) => !each.endsWith(ending));
  const list = new Intl.ListFormat('en', { type: 'disjunction' }).format(refused.toSorted());
  return refused.length === 0 ? others : [...others, `you may not list ${list}, so they were not looked at`];
}

const remedy = 'Choose one namespace, or run: belay certs check';

/** Keeps only the parts of each object that a check reads, and stops with a warning at a limit. */
class BoundedSession extends ClusterSession {
  readonly #limits: CheckLimits;
  readonly #endsAt: number;
  /** By UID, since a TLS Secret is listed twice. */
  readonly #counted = new Set<string | undefined>();
  #bytes = 0;
  #certificates = 0;

  constructor(cluster: HelmCluster, operation: OperationContext, signal: AbortSignal, limits: CheckLimits) {
    super(cluster, operation, signal);
    this.#limits = limits;
    this.#endsAt = operation.endsAt;
  }

  override async list(kind: string, namespace?: string, selectors: Selectors = {}): Promise<KubeObject[]> {
    const collection = { resource: (await this.target(kind, namespace, '')).resource, namespace };
    return this.request(async (calls) => {
      const kept: KubeObject[] = [];
      for await (const { items } of this.client.pages(collection, { ...calls, ...selectors, pageSize: 50 })) {
        for (const object of items) {
          const limit = this.#limitReached();
          if (limit !== undefined) {
            this.warn(`not all ${describeTarget(collection)} were looked at, since ${limit}. ${remedy}`);
            return kept;
          }
          kept.push(this.#keep(object));
          await setImmediate();
        }
      }
      return kept;
    });
  }

  /** A check gets only Services, in order to connect to their pods, each of which may take seconds to answer. */
  override async find(
    kind: string,
    namespace: string | undefined,
    name: string,
  ): Promise<KubeObject | undefined> {
    if (Date.now() < this.#endsAt) return super.find(kind, namespace, name);
    this.warn(`not all that pods serve was looked at, since ${this.#limitReached()}. ${remedy}`);
    return undefined;
  }

  #limitReached(): string | undefined {
    const { bytes, certificates, milliseconds } = this.#limits;
    if (Date.now() >= this.#endsAt) return `the check has a limit of ${milliseconds / 1000} seconds`;
    if (this.#certificates >= certificates) return `the check has a limit of ${certificates} certificates`;
    return this.#bytes >= bytes ? `the check has a limit of ${bytes} bytes` : undefined;
  }

  #keep(object: KubeObject): KubeObject {
    const kept = isSecretOrConfigMap(object) ? this.#keepData(object) : withoutSchemas(object);
    this.#bytes += stringifyJson(kept).length;
    return kept;
  }

  #keepData(object: KubeObject): KubeObject {
    const { kind, metadata } = object;
    const found = dataTargets([object]).length + Number(textAt(object, 'type') === 'kubernetes.io/tls');
    if (found === 0) return { kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
    if (!this.#counted.has(metadata.uid)) this.#certificates += found;
    this.#counted.add(metadata.uid);
    return object;
  }
}

/** A CRD's schemas can take megabytes, and its last-applied annotation repeats them. */
function withoutSchemas(object: KubeObject): KubeObject {
  if (object.kind !== 'CustomResourceDefinition') return object;
  const { 'kubectl.kubernetes.io/last-applied-configuration': _, ...annotations } =
    object.metadata.annotations ?? {};
  const spec = { conversion: objectAt(object.spec, 'conversion') };
  return { kind: object.kind, metadata: { ...object.metadata, annotations }, spec };
}
