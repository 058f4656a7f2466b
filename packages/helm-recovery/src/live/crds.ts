import { BelayError, objectAt, sameJson, textAt, type JsonObject } from '@belay/core';
import { hasStatus, type CallOptions, type Target } from '@belay/kube';
import { reasonOf, renderAsUpgrade } from '../helm/render.ts';
import { unpackSubcharts } from '../inputs/chart-files.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { objectsIn } from '../manifests/manifest.ts';
import { resembles } from '../manifests/resemblance.ts';
import { readHistory } from '../records/history.ts';
import { forcedApply, targetOf, type RequestScope } from './objects.ts';

export interface DifferingCrd {
  readonly target: Target;
  readonly wanted: JsonObject;
  readonly live: JsonObject | undefined;
  /** `wanted` with the server's defaults, if the server allowed a dry run. */
  readonly applied: JsonObject;
  /** `unknown` for a user who may not read it. */
  readonly state: 'changed' | 'missing' | 'unknown';
}

/** The CRDs in `crds/`, which Helm creates on install and never touches again, that differ from the cluster's. */
export async function differingCrds(upgrade: PreparedUpgrade, calls: CallOptions): Promise<DifferingCrd[]> {
  const scope = { client: upgrade.cluster.client, namespace: upgrade.release.namespace, calls };
  const compare = async (wanted: JsonObject): Promise<DifferingCrd[]> => {
    const target = await targetOf(scope, wanted);
    if (target === undefined) return [];
    const difference = await differenceOf(scope, target, wanted);
    return difference ? [{ target, wanted, ...difference }] : [];
  };
  return (await Promise.all((await crdsOf(upgrade, calls)).map(compare))).flat();
}

/** The same for a report. If Helm cannot tell which CRDs the chart has, that is only a warning. */
export function differingCrdsOrWarn(upgrade: PreparedUpgrade, calls: CallOptions): Promise<DifferingCrd[]> {
  return differingCrds(upgrade, calls).catch((error: unknown) => {
    if (!(error instanceof BelayError) || error.code !== 'HelmFailed') throw error;
    calls.onWarning?.(error.reason);
    return [];
  });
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
    if (isPlainlyTheSame(live, wanted)) return undefined;
    // The server fills in the defaults, so that only a real difference shows.
    const query = { ...forcedApply, dryRun: 'All' };
    const applied = await client.patch(target, 'apply', wanted, { ...calls, query });
    return sameJson(live.spec, applied.spec) ? undefined : { state: 'changed', live, applied };
  } catch (error) {
    if (!hasStatus(error, 403, 422)) throw error;
    const difference = { state: live ? 'changed' : 'unknown', live, applied: wanted } as const;
    // For a user who may only read. This comparison cannot tell a default from a field that the chart has dropped.
    if (error.status === 403 && live) return resembles(live.spec, wanted.spec) ? undefined : difference;
    const trouble = live ? 'could not be applied' : "cannot be compared with the cluster's";
    calls.onWarning?.(`the chart's CRD ${target.name} ${trouble}: ${error.reason}`);
    return difference;
  }
}

/** A dry run of a large CRD takes the server a second, and the defaults that it would fill in are few. */
function isPlainlyTheSame({ spec: live }: JsonObject, { spec: wanted }: JsonObject): boolean {
  const kind = textAt(wanted, 'names', 'kind') ?? '';
  const names = { singular: kind.toLowerCase(), listKind: `${kind}List`, ...objectAt(wanted, 'names') };
  return sameJson(live, { conversion: { strategy: 'None' }, ...objectAt(wanted), names });
}

/** The CRDs in the `crds/` of the chart and of its enabled subcharts. */
export async function crdsOf(upgrade: PreparedUpgrade, calls: CallOptions): Promise<JsonObject[]> {
  if (upgrade.flags.isOn('skip-crds')) return [];
  const files = [...(await unpackSubcharts(await upgrade.chart.files()))];
  const isCrd = ({ kind }: { kind: string }): boolean => kind === 'CustomResourceDefinition';
  if (!files.some(([path]) => /^charts\/.*\/crds\//.test(path))) {
    const own = files.filter(([path]) => /^crds\/.*\.(ya?ml|json)$/.test(path));
    return own.flatMap(([, bytes]) => objectsIn(new TextDecoder().decode(bytes), isCrd));
  }
  // Only Helm knows which dependencies are enabled, and the CRDs of the others may be someone else's.
  const history = await readHistory(upgrade.cluster, upgrade.release, calls);
  const all = await renderAsUpgrade(upgrade, history, calls, ['--no-hooks', '--include-crds']);
  if (all.status !== 0) {
    const reason = `cannot tell which CRDs the chart has: ${reasonOf(upgrade, all, history)}`;
    const remedy = 'Add --skip-crds, and look after them yourself.';
    throw new BelayError('HelmFailed', reason, { object: upgrade.chart.name, remedy });
  }
  const isFromCrds = (part: string): boolean => /^(?!.*\/templates\/)(.*\/)?crds\//.test(part);
  return all.stdout
    .split(/^# Source: /m)
    .filter(isFromCrds)
    .flatMap((part) => objectsIn(`# Source: ${part}`, isCrd));
}
