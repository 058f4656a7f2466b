import { argoLeaseName, neededRights } from '@belay/reconciler';
import type { Finding } from '../finding.ts';
import type { ArgoController } from '../survey/deployment.ts';
import type { Right } from '../survey/reader.ts';
import { loginSecretsIn, type ReviewedSettings } from './settings.ts';

/** What is lost without a right that Argo's own Role lacks. The controller runs without these. */
const lossByRight = new Map([
  ['get pods/log', 'outputs that are too large for a termination message cannot be read'],
  ['patch persistentvolumeclaims', 'a deleted claim stays until the finished pods that used it are gone'],
  ['create serviceaccounts/token', 'each resource step gets a pod, as in Argo'],
]);

/** What Belay would do under the account of Argo's controller. */
export function rightsToReview(
  { ownNamespace, configMap, env }: ArgoController,
  settings: ReviewedSettings | undefined,
  watched: string | undefined,
): Right[] {
  const rights = (
    namespace: string | undefined,
    resource: string,
    verbs: readonly string[],
    name?: string,
  ): Right[] => verbs.map((verb) => ({ namespace, resource, verb, name }));
  const instanceId = settings?.instanceId;
  const lease =
    env.get('LEADER_ELECTION_DISABLE') === 'true'
      ? []
      : [
          ...rights(ownNamespace, 'leases.coordination.k8s.io', ['create']),
          ...rights(ownNamespace, 'leases.coordination.k8s.io', ['get', 'update'], argoLeaseName(instanceId)),
        ];
  return [
    ...Object.entries(neededRights).flatMap(([resource, verbs]) => rights(watched, resource, verbs)),
    ...rights(watched, 'serviceaccounts/token', ['create']),
    ...lease,
    ...(watched && watched !== ownNamespace ? rights(ownNamespace, 'configmaps', ['get'], configMap) : []),
    ...(settings ? loginSecretsIn(settings) : []).flatMap((name) =>
      rights(ownNamespace, 'secrets', ['get'], name),
    ),
  ];
}

/** The chart brings its own account, so these stand in the way only of a change of the image. */
export function checkRights(
  { account }: ArgoController,
  denied: readonly Right[],
  isInPlace: boolean,
): Finding[] {
  const verbs = new Map<string, { readonly loss: string | undefined; readonly verbs: string[] }>();
  for (const { namespace, resource, verb, name } of denied) {
    const what = `${resource}${name ? ` ${name}` : ''} in ${namespace ?? 'every namespace'}`;
    const loss = lossByRight.get(`${verb} ${resource}`);
    const known = verbs.get(what);
    verbs.set(what, { loss: known ? undefined : loss, verbs: [...(known?.verbs ?? []), verb] });
  }
  return [...verbs].map(([what, { loss, verbs: lacking }]) => ({
    severity: isInPlace && loss === undefined ? 'error' : 'warning',
    topic: 'right',
    object: `ServiceAccount ${account.namespace}/${account.name}`,
    message: `it may not ${lacking.join(', ')} ${what}${loss ? `, so ${loss}` : ''}`,
    remedy: isInPlace
      ? "Add the right to the account's role."
      : 'Nothing is needed with the chart, which brings an account that may.',
  }));
}
