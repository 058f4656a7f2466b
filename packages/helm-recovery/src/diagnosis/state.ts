import type { History } from '../records/history.ts';
import type { Revision } from '../records/revision.ts';
import { diagnose } from './diagnose.ts';

/** What a release needs, as its records show once no other writer is at work. `reason` is fit to show. */
export type RecoveryState = { readonly history: History; readonly reason: string } & (
  | { readonly kind: 'absent' }
  /** Helm can upgrade these as they are. */
  | { readonly kind: 'deployed' | 'failed' | 'superseded' | 'uninstalled'; readonly newest: Revision }
  /** Its newest revision was left pending, and Helm refuses every operation. */
  | { readonly kind: 'locked'; readonly newest: Revision }
  /** An install over an uninstalled release supersedes that first. Cut off there, the release seems installed. */
  | { readonly kind: 'reinstall-interrupted'; readonly newest: Revision }
  /** Only a person can say what was meant. */
  | { readonly kind: 'uninstalling' | 'unreadable'; readonly newest: Revision; readonly remedy: string }
);

export function recoveryStateOf(history: History): RecoveryState {
  const newest = history.revisions.at(-1);
  const { state, reason, remedy = '' } = diagnose(history);
  if (newest === undefined) return { kind: 'absent', history, reason };
  const facts = { history, reason, newest };
  if (newest.isPending) return { kind: 'locked', ...facts };
  if (state === 'superseded' && newest.description === 'superseded by new release')
    return { kind: 'reinstall-interrupted', ...facts };
  if (state === 'deployed' || state === 'failed' || state === 'superseded' || state === 'uninstalled')
    return { kind: state, ...facts };
  return { kind: state === 'uninstalling' ? state : 'unreadable', ...facts, remedy };
}
