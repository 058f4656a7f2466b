// What becomes of the objects of a removed API in a stored manifest.
import { ignoreCode } from '../cluster/ignore.ts';
import { removalOf, successorsOf } from '../compatibility/removed-apis.ts';
import { describeApi, groupOf, qualified, type ApiKind } from '../manifests/manifest.ts';
import type { ServedApis } from './served-apis.ts';

export type Successor =
  | { readonly action: 'move'; readonly apiVersion: string }
  | { readonly action: 'drop' }
  /** The present cluster needs the stored manifest as it is. */
  | { readonly action: 'wait'; readonly reason: string };

/** A successor has to be served both now and by the version asked for, or Helm would be blocked on one of them. */
export async function successorOf(served: ServedApis, api: ApiKind): Promise<Successor> {
  const removal = removalOf(api);
  if (removal === undefined) return customSuccessorOf(served, api);
  const isStillServed = await served.now(api);
  const candidates = successorsOf(removal).filter((candidate) => !served.isRemovedAhead(candidate));
  const answers = await Promise.all(candidates.map((candidate) => served.now(candidate)));
  const next = candidates.find((_, index) => answers[index]);
  const wait = (why: string): Successor => ({ action: 'wait', reason: `${describeApi(api)} ${why}` });
  if (next === undefined) {
    const [wanted] = candidates;
    if (wanted === undefined || !isStillServed) return { action: 'drop' };
    return wait(`moves to ${wanted.apiVersion}, which the cluster does not serve yet`);
  }
  // Helm takes one object in two groups for two objects: it would patch the chart's, then delete the stored one.
  if (isStillServed && groupOf(next) !== groupOf(api))
    return wait('moves to another group, and then an upgrade with the same chart would delete it');
  return { action: 'move', apiVersion: next.apiVersion };
}

async function customSuccessorOf({ scope }: ServedApis, api: ApiKind): Promise<Successor> {
  const { client, calls } = scope;
  const type = qualified(api.kind, groupOf(api));
  const resolving = client.discovery.resolveType(type, { ...calls, retryMissesFor: 0 });
  const resource = await resolving.catch(ignoreCode('UnknownKind'));
  return resource?.group === groupOf(api) && resource.kind === api.kind
    ? { action: 'move', apiVersion: resource.apiVersion }
    : { action: 'drop' };
}
