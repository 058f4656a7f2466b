import { BelayError, objectAt, sameJson, textAt, type JsonObject } from '@belay/core';
import { hasStatus, type CallOptions, type Target } from '@belay/kube';
import { finalError } from '../diagnosis/failure.ts';
import { filesOf } from '../inputs/chart.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { renderOffline } from '../preview/render.ts';
import { objectsIn } from '../records/manifest.ts';
import { targetOf } from './live.ts';

export interface DifferingCrd {
  readonly target: Target;
  readonly wanted: JsonObject;
  readonly exists: boolean;
}

const applying = { fieldManager: 'belay', force: 'true' };

/** The CRDs in `crds/`, which Helm creates on install and never touches again, that differ from the cluster's. */
export async function differingCrds(upgrade: PreparedUpgrade, calls: CallOptions): Promise<DifferingCrd[]> {
  const { client } = upgrade.cluster;
  const site = { client, namespace: upgrade.release.namespace, calls };
  const compare = async (wanted: JsonObject): Promise<DifferingCrd[]> => {
    const target = await targetOf(site, wanted);
    if (target === undefined) return [];
    try {
      const live = await client.find(target, calls);
      // The server fills in the defaults, so that only a real difference shows.
      const applied =
        live &&
        (await client.patch(target, 'apply', wanted, { ...calls, query: { ...applying, dryRun: 'All' } }));
      return live && sameJson(objectAt(live, 'spec'), objectAt(applied, 'spec'))
        ? []
        : [{ target, wanted, exists: live !== undefined }];
    } catch (error) {
      if (!hasStatus(error, 403, 422)) throw error;
      calls.onWarning?.(`the chart's CRD ${target.name} could not be applied: ${error.reason}`);
      return [{ target, wanted, exists: true }];
    }
  };
  return (await Promise.all((await crdsOf(upgrade, calls)).map(compare))).flat();
}

export async function applyCrd(
  { cluster }: PreparedUpgrade,
  { target, wanted }: DifferingCrd,
  calls: CallOptions,
): Promise<void> {
  await cluster.client.patch(target, 'apply', wanted, { ...calls, query: applying });
}

async function crdsOf(upgrade: PreparedUpgrade, calls: CallOptions): Promise<JsonObject[]> {
  if (upgrade.flags.isOn('skip-crds')) return [];
  const files = [...(await filesOf(upgrade.chart))];
  const isCrd = ({ kind }: { kind: string }): boolean => kind === 'CustomResourceDefinition';
  if (!files.some(([path]) => /^charts\/.*(\/crds\/|\.tgz$)/.test(path))) {
    const own = files.filter(([path]) => /^crds\/.*\.(ya?ml|json)$/.test(path));
    return own.flatMap(([, bytes]) => objectsIn(new TextDecoder().decode(bytes), isCrd));
  }
  // Only Helm knows which dependencies are enabled, and the CRDs of the others may be someone else's.
  const [all, templated] = [
    await renderOffline(upgrade, ['--include-crds'], calls),
    await renderOffline(upgrade, [], calls),
  ];
  if (all.status !== 0) {
    throw new BelayError(
      'HelmFailed',
      `cannot tell which CRDs the chart has: ${upgrade.conceal(finalError(all.stderr))}`,
      {
        object: upgrade.chart.name,
        remedy: 'Add --skip-crds, and look after them yourself.',
      },
    );
  }
  const nameOf = (crd: JsonObject): string | undefined => textAt(crd, 'metadata', 'name');
  const helmsOwn = new Set(objectsIn(templated.stdout, isCrd).map(nameOf));
  return objectsIn(all.stdout, isCrd).filter((crd) => !helmsOwn.has(nameOf(crd)));
}
