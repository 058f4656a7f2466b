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
  const about = { topic: 'right', object: `ServiceAccount ${account.namespace}/${account.name}` } as const;
  const remedy = "Add the right to the account's role.";
  const verbsByResource = new Map<string, string[]>();
  const losses: Finding[] = [];
  for (const { namespace, resource, verb, name } of denied) {
    const what = `${resource}${name ? ` ${name}` : ''} in ${namespace ?? 'every namespace'}`;
    const loss = lossByRight.get(`${verb} ${resource}`);
    if (loss === undefined) verbsByResource.set(what, [...(verbsByResource.get(what) ?? []), verb]);
    else
      losses.push({
        severity: 'warning',
        ...about,
        message: `it may not ${verb} ${what}, so ${loss}`,
        remedy,
      });
  }
  const lacking = [...verbsByResource].map(([what, verbs]): Finding => ({
    severity: isInPlace ? 'error' : 'warning',
    ...about,
    message: `it may not ${verbs.join(', ')} ${what}`,
    remedy: isInPlace
      ? remedy
      : 'Use the chart, which brings an account that may, or add the right before you change the image.',
  }));
  return isInPlace ? [...lacking, ...losses] : lacking;
}
