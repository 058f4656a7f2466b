// Whether a command starts a rotation, continues one, or has nothing to do. Pure.
import { BelayError, didYouMean } from '@belay/core';
import type { CertificateEntry, PkiPlan } from '../schema/schema.ts';
import type { Journal, PhaseName } from './journal.ts';

export type RotationRequest =
  /** Without `only`, every one. */
  | { readonly kind: 'leaves'; readonly only?: readonly string[] | undefined }
  | { readonly kind: 'renew' | 'replace'; readonly authority: string }
  | {
      readonly kind: 'finish';
      readonly authority?: string | undefined;
      readonly ignoreNodes?: boolean | undefined;
    };

export interface Stored {
  readonly journal?: Journal | undefined;
  readonly finished?: string | undefined;
}

export function commandOf({ kind, authority, phase }: Journal): string {
  if (kind === 'leaves') return 'belay certs rotate';
  return `belay certs rotate ${kind === 'renew' ? '--renew-ca' : '--ca'} ${authority?.name}${phase === 'finish' ? ' --finish' : ''}`;
}

/** The plan's certificates that a request is about. */
export function leavesFor(request: RotationRequest, plan: PkiPlan): CertificateEntry[] {
  const { authorities, certificates } = plan;
  if (request.kind !== 'leaves') {
    if (request.authority !== undefined) expectNamed('authority', request.authority, authorities);
    return certificates.filter(({ authority }) => authority === request.authority);
  }
  for (const name of request.only ?? []) expectNamed('certificate', name, certificates);
  if (certificates.length > 0) return certificates.filter(({ name }) => request.only?.includes(name) ?? true);
  throw new BelayError('Usage', 'the plan lists no certificates', {
    remedy: "Add 'authorities' and 'certificates' to it.",
  });
}

/** Throws unless the request fits what is under way. `path` is the journal's. */
export function checkRequest(request: RotationRequest, { journal, finished }: Stored, path: string): void {
  const refuse = (reason: string, remedy: string): BelayError =>
    new BelayError('RotationRefused', reason, { remedy });
  if (journal === undefined) {
    if (request.kind !== 'finish' || (finished !== undefined && (request.authority ?? finished) === finished))
      return;
    throw refuse(
      `no replacement of an authority is under way in ${path}`,
      'Start one with --ca NAME, or bring that file from where it was started.',
    );
  }
  const fits =
    request.kind === 'leaves'
      ? journal.kind === 'leaves' &&
        (request.only === undefined || journal.leaves.every(({ name }) => request.only?.includes(name)))
      : (request.authority ?? journal.authority?.name) === journal.authority?.name &&
        (request.kind === 'finish' ? journal.phase === 'finish' : request.kind === journal.kind);
  if (!fits)
    throw refuse(
      `another rotation is under way, in its ${journal.phase} phase`,
      `End it first: ${commandOf(journal)}`,
    );
}

/** The phases that this command runs. */
export function phasesFor(request: RotationRequest, { phase }: Journal): PhaseName[] {
  if (request.kind === 'finish') return ['finish'];
  return phase === 'trust' ? ['trust', 'issue'] : phase === 'issue' ? ['issue'] : [];
}

function expectNamed(noun: string, name: string, entries: readonly { readonly name: string }[]): void {
  const names = entries.map((entry) => entry.name);
  if (names.includes(name)) return;
  throw new BelayError('Usage', `the plan has no ${noun} '${name}'`, {
    remedy: didYouMean(name, names) ?? `It has: ${names.join(', ') || 'none'}.`,
  });
}
