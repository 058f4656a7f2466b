import { BelayError, objectAt, wellTyped, type Json } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import type { Log } from './reporting/telemetry.ts';

/** What the controller needs in a namespace whose workflows it runs, by `RESOURCE.GROUP`. */
export const neededRights: Readonly<Record<string, readonly string[]>> = {
  'workflows.argoproj.io': ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'],
  'cronworkflows.argoproj.io': ['get', 'list', 'watch', 'patch'],
  'workflowtemplates.argoproj.io': ['get'],
  'workflowtaskresults.argoproj.io': ['list', 'watch'],
  pods: ['get', 'list', 'watch', 'create', 'patch', 'delete'],
  'pods/log': ['get'],
  events: ['create'],
  configmaps: ['get', 'list', 'watch'],
  persistentvolumeclaims: ['get', 'create', 'patch', 'delete'],
  'poddisruptionbudgets.policy': ['get', 'create', 'delete'],
};

const reviewFields = {
  incomplete: 'boolean',
  resourceRules: [
    { verbs: ['string'], apiGroups: ['string'], resources: ['string'], resourceNames: ['string'] },
  ],
} as const;

/** From the status of a SelfSubjectRulesReview. It is empty if an authorizer other than RBAC may grant more. */
export function missingRights(review: Json | undefined): string[] {
  const { incomplete, resourceRules = [] } = wellTyped(reviewFields, review) ?? {};
  if (incomplete) return [];
  return Object.entries(neededRights).flatMap(([name, verbs]) => {
    const [resource = '', ...group] = name.split('.');
    const rules = resourceRules.filter(
      (rule) =>
        covers(rule.apiGroups, group.join('.')) &&
        covers(rule.resources, resource) &&
        !rule.resourceNames?.length,
    );
    const missing = verbs.filter((verb) => !rules.some((rule) => covers(rule.verbs, verb)));
    return missing.length > 0 ? `${name}: ${missing.join(', ')}` : [];
  });
}

function covers(granted: readonly string[] | undefined, wanted: string): boolean {
  return granted?.some((each) => each === wanted || each === '*') ?? false;
}

/** Never rejects. Without a namespace, it asks about one that has no bindings of its own. */
export async function logMissingRights(
  client: KubeClient,
  log: Log,
  namespace: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  try {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
    const body = { spec: { namespace: namespace ?? 'belay-any-namespace' } };
    const missing = missingRights(
      objectAt(await client.request({ method: 'POST', path, body, signal }), 'status'),
    );
    if (missing.length > 0)
      log.warn({ missing }, 'the controller lacks rights, and what needs them will fail');
  } catch (error) {
    if (!signal.aborted) log.warn({ cause: BelayError.from(error).reason }, 'cannot check its own rights');
  }
}
