import { metadataOf } from '@belay/core';
import { withRemedy } from '../diagnosis/problem.ts';
import { unavailableApis } from '../live/apis.ts';
import { objectsIn } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import type { HelmFailure } from '../session/outcome.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';

/**
 * To `.Capabilities`, an API that is down is not there, so a chart that asks for it would drop the objects that
 * need it. Any other chart goes ahead, and so does the release that serves the API, which may be what fixes it.
 */
export async function checkApiServices(
  session: UpgradeSession,
  history: History,
): Promise<HelmFailure | undefined> {
  for (const api of await session.request(unavailableApis)) {
    const asks = new RegExp(`apiVersions\\.has.*["\`]${api.group.replaceAll('.', '\\.')}/`, 'i');
    const own = objectsIn(history.revisions.at(-1)?.manifest ?? '', ({ kind }) => kind === 'APIService');
    const servesIt = own.some((service) => metadataOf(service).name === api.name);
    if (!servesIt && (await session.upgrade.mentions(asks))) {
      const reason = `${api.reason}, and the chart would render as if the cluster did not have it`;
      return { failure: 'transient', reason, remedy: api.remedy };
    }
    session.warn(withRemedy(api));
  }
  return undefined;
}
