// Decides whether a command starts a rotation, continues one, or has nothing to do. Pure.
import { BelayError, didYouMean } from '@belay/core';
import { refusal } from '../errors.ts';
import { bundleLocations, filesAmong } from '../inventory/locations.ts';
import {
  replacedBy,
  signingKeyName,
  type Journal,
  type PhaseName,
  type StoredRotation,
} from '../phases/journal.ts';
import type { CertificateEntry, PkiPlan } from '../schema/schema.ts';

export type RotationRequest =
  /** Without `only`, every leaf. A kubeconfig's leaves go by its path in the plan. */
  | { readonly kind: 'leaves'; readonly only?: readonly string[] | undefined }
  | { readonly kind: 'renew' | 'replace'; readonly authority: string }
  | { readonly kind: 'serviceAccountKey' }
  /** With neither `authority` nor `serviceAccountKey`, whichever is being replaced. */
  | {
      readonly kind: 'finish';
      readonly authority?: string | undefined;
      readonly serviceAccountKey?: boolean | undefined;
      readonly ignoreNodes?: boolean | undefined;
      readonly ignoreTokens?: boolean | undefined;
    };

/** The command that continues a rotation. */
export function commandOf({ kind, authority, phase }: Journal): string {
  if (kind === 'leaves') return 'belay certs rotate';
  const flag = authority
    ? `${kind === 'renew' ? '--renew-ca' : '--ca'} ${authority.name}`
    : '--service-account-key';
  return `belay certs rotate ${flag}${phase === 'finish' ? ' --finish' : ''}`;
}

/** The plan's certificates that a request is about. */
export function leavesFor(request: RotationRequest, plan: PkiPlan): CertificateEntry[] {
  const { authorities, certificates } = plan;
  if (request.kind === 'serviceAccountKey') return [];
  if (request.kind !== 'leaves') {
    if (request.authority !== undefined) named('authority', request.authority, authorities);
    return certificates.filter(({ authority }) => authority === request.authority);
  }
  const files = filesAmong(authorities.flatMap(bundleLocations)).map((name) => ({ name }));
  for (const name of request.only ?? []) named('certificate', name, [...certificates, ...files]);
  expectCertificates([...certificates, ...files]);
  return certificates.filter(({ name }) => request.only?.includes(name) ?? true);
}

/** Throws if this section of a plan is empty. `alternative` is another way out, for the remedy. */
export function expectCertificates(section: readonly unknown[], alternative = ''): void {
  const remedy = `Have belay certs init add 'authorities' and 'certificates' to it${alternative && `, or ${alternative}`}.`;
  if (section.length === 0) throw new BelayError('Usage', 'the plan lists no certificates', { remedy });
}

/** Throws unless the request fits what is under way. `path` is the journal's. */
export function checkRequest(
  request: RotationRequest,
  { journal, finished }: StoredRotation,
  path: string,
): void {
  const ends = (replaced: string | undefined): boolean =>
    request.kind === 'finish' &&
    replaced !== undefined &&
    (request.serviceAccountKey ? signingKeyName : (request.authority ?? replaced)) === replaced;
  if (journal === undefined) {
    if (request.kind !== 'finish' || ends(finished)) return;
    const [what, flag] = request.serviceAccountKey
      ? [signingKeyName, '--service-account-key']
      : ['an authority', '--ca NAME'];
    const remedy = `Start one with ${flag}, or bring that file from where it was started.`;
    throw refusal(undefined, `no replacement of ${what} is under way in ${path}`, remedy);
  }
  const fits =
    request.kind === 'finish'
      ? journal.phase === 'finish' && ends(replacedBy(journal))
      : continues(request, journal);
  const reason = `another rotation is under way, in its ${journal.phase} phase`;
  if (!fits) throw refusal(undefined, reason, `End it first: ${commandOf(journal)}`);
}

function continues(request: RotationRequest, { kind, authority, leaves, clients = [] }: Journal): boolean {
  if (request.kind !== kind) return false;
  if (request.kind !== 'leaves')
    return request.kind === 'serviceAccountKey' || request.authority === authority?.name;
  return [...leaves, ...clients].every(({ name = '' }) => request.only?.includes(name) ?? true);
}

/** The phases that this command runs. */
export function phasesFor(request: RotationRequest, { phase }: Journal): PhaseName[] {
  if (request.kind === 'finish') return ['finish'];
  return phase === 'trust' ? ['trust', 'issue'] : phase === 'issue' ? ['issue'] : [];
}

/** The plan's entry of that name. */
export function named<T extends { readonly name: string }>(noun: string, name: string, entries: T[]): T {
  const found = entries.find((entry) => entry.name === name);
  if (found !== undefined) return found;
  const names = entries.map((entry) => entry.name);
  throw new BelayError('Usage', `the plan has no ${noun} '${name}'`, {
    remedy: didYouMean(name, names) ?? `It has: ${names.join(', ') || 'none'}.`,
  });
}
