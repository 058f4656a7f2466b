import { BelayError, objectAt, sameJson, textAt, type JsonObject } from '@belay/core';
import { hasStatus, type CallOptions, type Target } from '@belay/kube';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { renderAsUpgrade, renderError } from '../helm/render.ts';
import { readHistory } from '../records/history.ts';
import { objectsIn } from '../manifests/manifest.ts';
import { resembles } from '../manifests/resemblance.ts';
import { targetOf, type RequestScope } from './objects.ts';

export interface DifferingCrd {
  readonly target: Target;
  readonly wanted: JsonObject;
  readonly live: JsonObject | undefined;
  /** `wanted` with the server's defaults, where it would say. */
  readonly applied: JsonObject;
  /** `unknown` for a user who may not read it. */
  readonly state: 'changed' | 'missing' | 'unknown';
}

const applying = { fieldManager: 'belay', force: 'true' };

/** The CRDs in `crds/`, which Helm creates on install and never touches again, that differ from the cluster's. */
export async function differingCrds(upgrade: PreparedUpgrade, calls: CallOptions): Promise<DifferingCrd[]> {
  const { client } = upgrade.cluster;
  const scope = { client, namespace: upgrade.release.namespace, calls };
  const compare = async (wanted: JsonObject): Promise<DifferingCrd[]> => {
    const target = await targetOf(scope, wanted);
    if (target === undefined) return [];
    const difference = await differenceOf(scope, target, wanted);
    return difference ? [{ target, wanted, ...difference }] : [];
  };
  return (await Promise.all((await crdsOf(upgrade, calls)).map(compare))).flat();
}

async function differenceOf(
  { client, calls }: RequestScope,
  target: Target,
  wanted: JsonObject,
): Promise<Pick<DifferingCrd, 'state' | 'live' | 'applied'> | undefined> {
  let live: JsonObject | undefined;
  try {
    live = await client.find(target, calls);
    if (live === undefined) return { state: 'missing', live, applied: wanted };
    // The server fills in the defaults, so that only a real difference shows.
    const applied = await client.patch(target, 'apply', wanted, {
      ...calls,
      query: { ...applying, dryRun: 'All' },
    });
    return sameJson(objectAt(live, 'spec'), objectAt(applied, 'spec'))
      ? undefined
      : { state: 'changed', live, applied };
  } catch (error) {
    if (!hasStatus(error, 403, 422)) throw error;
    const difference = { state: live ? 'changed' : 'unknown', live, applied: wanted } as const;
    // For a user who may only read. It cannot tell a default from a field that the chart has dropped.
    if (error.status === 403 && live) return resembles(live.spec, wanted.spec) ? undefined : difference;
    const trouble = live ? 'could not be applied' : "cannot be compared with the cluster's";
    calls.onWarning?.(`the chart's CRD ${target.name} ${trouble}: ${error.reason}`);
    return difference;
  }
}

export async function applyCrd(
  { cluster }: PreparedUpgrade,
  { target, wanted }: DifferingCrd,
  calls: CallOptions,
): Promise<void> {
  await cluster.client.patch(target, 'apply', wanted, { ...calls, query: applying });
}

/** Those in the `crds/` of the chart and of its enabled subcharts. */
export async function crdsOf(upgrade: PreparedUpgrade, calls: CallOptions): Promise<JsonObject[]> {
  if (upgrade.flags.isOn('skip-crds')) return [];
  const files = [...(await upgrade.chart.files())];
  const isCrd = ({ kind }: { kind: string }): boolean => kind === 'CustomResourceDefinition';
  if (!files.some(([path]) => /^charts\/.*(\/crds\/|\.tgz$)/.test(path))) {
    const own = files.filter(([path]) => /^crds\/.*\.(ya?ml|json)$/.test(path));
    return own.flatMap(([, bytes]) => objectsIn(new TextDecoder().decode(bytes), isCrd));
  }
  // Only Helm knows which dependencies are enabled, and the CRDs of the others may be someone else's.
  const history = await readHistory(upgrade.cluster, upgrade.release, calls);
  const all = await renderAsUpgrade(upgrade, history, calls, ['--no-hooks', '--include-crds']);
  if (all.status !== 0) {
    throw new BelayError(
      'HelmFailed',
      `cannot tell which CRDs the chart has: ${renderError(upgrade, all, history).reason}`,
      {
        object: upgrade.chart.name,
        remedy: 'Add --skip-crds, and look after them yourself.',
      },
    );
  }
  const templated = await renderAsUpgrade(upgrade, history, calls, ['--no-hooks']);
  const nameOf = (crd: JsonObject): string | undefined => textAt(crd, 'metadata', 'name');
  const helmsOwn = new Set(objectsIn(templated.stdout, isCrd).map(nameOf));
  return objectsIn(all.stdout, isCrd).filter((crd) => !helmsOwn.has(nameOf(crd)));
}
