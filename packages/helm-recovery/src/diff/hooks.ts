// Compares a release's hooks, and says which of them an upgrade runs.
import { annotationOf, sameJson, type JsonObject } from '@belay/core';
import { holdingData } from '../cleanup/data-guard.ts';
import { ignoreStatus } from '../cluster/ignore.ts';
import { blocksRerun } from '../live/hooks.ts';
import { findLive } from '../live/objects.ts';
import { identityOf, objectsIn } from '../manifests/manifest.ts';
import type { Rehearsal } from '../preview/rehearsal.ts';
import type { HelmHook, ReleaseRecord } from '../records/revision.ts';
import type { Comparison } from './difference.ts';

/** Tests are left out, since no upgrade runs them. */
export async function compareHooks(rehearsal: Rehearsal, rendered: ReleaseRecord): Promise<Comparison[]> {
  const { scope, base, action, upgrade } = rehearsal;
  if (action === 'skip' || upgrade.flags.isOn('no-hooks')) return [];
  const byIdentity = (record: ReleaseRecord | undefined): Map<string, [JsonObject, HelmHook]> =>
    new Map(
      (record?.hooks ?? [])
        .filter(({ events }) => events.some((event) => event !== 'test'))
        .flatMap((hook) =>
          objectsIn(hook.manifest).map((object) => [identityOf(object, scope.namespace), [object, hook]]),
        ),
    );
  const [old, wanted] = [byIdentity(base), byIdentity(rendered)];
  const about = (declared: JsonObject): Pick<Comparison, 'declared' | 'cause' | 'hook'> => ({
    declared,
    cause: 'chart',
    hook: annotationOf(declared, 'helm.sh/hook'),
  });

  const compared = [...wanted].map(async ([identity, [to, hook]]): Promise<Comparison[]> => {
    const [from] = old.get(identity) ?? [];
    const runs = hook.events.some((event) => event.endsWith(`-${action}`));
    const found = runs && !blocksRerun(hook) ? await findLive(scope, to).catch(ignoreStatus(403)) : undefined;
    const holdsData = found !== undefined && (await holdingData(scope, [found])).length > 0;
    const isSame = sameJson(from, to);
    if (isSame && !holdsData) return runs ? [{ ...about(to), action: 'run' }] : [];
    return [{ ...about(to), from, to, holdsData, action: found ? 'recreate' : from ? 'change' : 'add' }];
  });
  const dropped = [...old].flatMap(([identity, [from]]): Comparison[] =>
    wanted.has(identity)
      ? []
      : [
          {
            ...about(from),
            from,
            action: 'remove',
            note: 'it no longer runs, and Helm does not delete its object',
          },
        ],
  );
  return [...(await Promise.all(compared)).flat(), ...dropped];
}
