// Refuses a rotation of the service-account key that would lock someone out.
import { formatDuration, textsIn } from '@belay/core';
import { describeWorkload, workloadNameOf } from '../cluster/objects.ts';
import { refusal } from '../errors.ts';
import { describeLocation, signingKeyLocations } from '../inventory/locations.ts';
import type { PlanScope, PlanSnapshot } from '../inventory/snapshot.ts';
import type { Journal } from '../phases/journal.ts';
import { publicKeysOf, type SigningKeyChange } from '../phases/signing-key.ts';
import type { WorkloadName } from '../schema/notation.ts';
import type { Pki } from '../schema/schema.ts';
import { sampleToken } from '../verify/tokens.ts';
import { isSignedBy } from '../x509/jwt.ts';
import { signsWith, verifiesWith } from '../x509/signing-key.ts';
import { tokenHolders } from './token-holders.ts';

/** Each place must hold what the phases so far have left there, or what an interrupted one has put there. */
export function checkKeyLocations(
  plan: Pki,
  change: SigningKeyChange,
  { phase }: Journal,
  snapshot: PlanSnapshot,
): void {
  const { old, next } = publicKeysOf(change);
  const accepted = {
    signers: { trust: [old], issue: [old, next], finish: [next] },
    verifiers: { trust: [old], issue: [next], finish: [next] },
  };
  for (const role of ['signers', 'verifiers'] as const) {
    const holds = role === 'signers' ? signsWith : verifiesWith;
    for (const location of signingKeyLocations(plan, role)) {
      if (accepted[role][phase].some((key) => holds(snapshot.pemAt(location) ?? '', key))) continue;
      const key = phase === 'trust' ? 'the key of the first signer' : 'the key that this rotation gave it';
      throw refusal(describeLocation(location), `it does not hold ${key}`, `Check '${role}' in the plan.`);
    }
  }
}

export async function checkKeyInUse({ session }: PlanScope, { old, next }: SigningKeyChange): Promise<void> {
  const { token } = await sampleToken(session);
  if (isSignedBy(token, old.key) || isSignedBy(token, next.key)) return;
  const remedy = "Check 'signers' in the plan, and that this is its cluster.";
  throw refusal(undefined, "the API server signs tokens with another key than the plan's", remedy);
}

/** No request shows which key a controller manager signs token Secrets with, so each must be one that gets the new key. */
export async function checkSignersListed(
  { session }: PlanScope,
  restarts: readonly { readonly workload: WorkloadName }[],
): Promise<void> {
  const listed = restarts.map(({ workload }) => describeWorkload(workload));
  for (const live of await session.workloadsAndPods('kube-system')) {
    const workload = workloadNameOf(live);
    const signs = textsIn(live.spec).some((text) => text.includes('--service-account-private-key-file'));
    if (workload === undefined || !signs || listed.includes(describeWorkload(workload))) continue;
    const remedy =
      "List its --service-account-private-key-file under 'signers', or deliver the key in the issue hook.";
    throw refusal(describeWorkload(workload), 'it would go on signing tokens with the old key', remedy);
  }
}

/** Names everything that would be locked out without the old key. With `ignoreTokens`, that is only a warning. */
export async function checkTokenHolders(
  { session }: PlanScope,
  change: SigningKeyChange,
  journal: Journal,
  ignoreTokens = false,
): Promise<void> {
  const { old } = publicKeysOf(change);
  const { authorization = '' } = await session.cluster.access.obtainCredential();
  if (isSignedBy(authorization.replace(/^Bearer /, ''), old)) {
    const reason = 'its token was signed by the old key, so Belay would lock itself out';
    throw refusal('the kubeconfig', reason, 'Give it a new token.');
  }
  const { issuedAt: now } = await sampleToken(session);
  const { secrets, stuck, waiting, wait } = tokenHolders(old, {
    secrets: await session.list('Secret', undefined, {
      fieldSelector: 'type=kubernetes.io/service-account-token',
    }),
    pods: await session.list('Pod'),
    nodes: await session.list('Node'),
    switchedAt: journal.signingKey?.switchedAt ?? now,
    now,
  });
  const groups = [
    [
      secrets,
      `Have each Secret's token issued again, and give it to whoever has a copy: kubectl patch secret NAME -n NAMESPACE -p '{"data":{"token":null}}'.`,
    ],
    [stuck, 'Restart the pods that read a token Secret, or whose node is not ready.'],
    [
      waiting,
      `Wait ${formatDuration(Math.ceil(wait / 60_000) * 60_000)} for kubelets to refresh projected tokens, or restart those pods.`,
    ],
  ] as const;
  const holders = groups.flatMap(([names]) => names);
  if (holders.length === 0) return;
  const reason = `these may hold a token that the old key signed, and would be locked out: ${holders.join(', ')}`;
  if (ignoreTokens) return session.warn(reason);
  const remedies = groups.flatMap(([names, remedy]) => (names.length > 0 ? remedy : []));
  throw refusal(
    'the service-account key',
    reason,
    `${remedies.join(' ')} To drop the key all the same, add --ignore-tokens.`,
  );
}
