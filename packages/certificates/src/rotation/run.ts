import { BelayError, errorCodes, sameJson } from '@belay/core';
import { journalCertificate, replacedBy, type Journal, type PhaseName } from '../phases/journal.ts';
import { authorityChangeOf, type RotationPhase } from '../phases/phase.ts';
import { prepareValuesUpdate, type ValuesContext, type WrittenFile } from '../values/write.ts';
import { findRenewedNodes } from '../verify/nodes.ts';
import { sampleToken } from '../verify/tokens.ts';
import { expiryOf } from '../x509/certificate.ts';
import type { RotationContext } from './context.ts';
import { takeLease } from './lease.ts';
import { commandOf } from './request.ts';
import { runPhase } from './run-phase.ts';

export interface RotationResult {
  readonly certificates: readonly Readonly<Record<'name' | 'fingerprint' | 'notAfter', string>>[];
  readonly restarted: readonly string[];
  /** The files that values were written back to. */
  readonly written: readonly WrittenFile[];
  /** The command that ends a replacement, while the old authority or key is still trusted. */
  readonly next: string | undefined;
}

interface CheckedRotation {
  readonly journal: Journal;
  readonly names: readonly PhaseName[];
  /** What the journal file held when the rotation was checked. */
  readonly stored: Journal | undefined;
  /** Undefined unless values are to be written back. */
  readonly values: ValuesContext | undefined;
}

/** Runs the phases while holding the Lease. */
export async function runRotation(
  context: RotationContext,
  checked: CheckedRotation,
): Promise<RotationResult> {
  const isJournalUnchanged = async (): Promise<boolean> =>
    sameJson((await context.journalFile.read()).journal, checked.stored);
  const lease = context.isDown ? undefined : await takeLease(context);
  try {
    if (!(await isJournalUnchanged())) {
      const remedy = 'Run the same command again.';
      throw new BelayError('Busy', 'another Belay has worked on this rotation meanwhile', { remedy });
    }
    const session = lease ? context.session.withSignal(lease.lost) : context.session;
    return await runPhases({ ...context, session }, checked).catch(async (thrown: unknown) => {
      const error = BelayError.from(thrown);
      // The other classes of error promise that nothing was changed, and by now something may have been.
      if (errorCodes[error.code] === 'work' || (await isJournalUnchanged())) throw error;
      const { reason, object, remedy } = error;
      throw new BelayError('RotationStalled', reason, { object, remedy, cause: error });
    });
  } finally {
    await lease?.release(undefined);
  }
}

async function runPhases(context: RotationContext, checked: CheckedRotation): Promise<RotationResult> {
  const { session, plan, journalFile } = context;
  const { names, values } = checked;
  let { journal } = checked;
  const restarted: string[] = [];
  const done: RotationPhase[] = [];
  let written: readonly WrittenFile[] = [];
  const writeBack = async (): Promise<void> => {
    const update = values && (await prepareValuesUpdate(values, done));
    await update?.write(journal.id);
    written = update?.files ?? [];
  };
  const isOpen = replacedBy(journal) !== undefined && !names.includes('finish');
  for (const name of names) {
    if (replacedBy(journal)) session.progress(`phase ${name}`);
    const result = await runPhase(context, journal);
    restarted.push(...result.restarted);
    done.push(result.phase);
    // This comes before the journal advances, so that a run interrupted here does not start another rotation.
    if (name === names.at(-1)) await writeBack();
    if (journal.signingKey && name === 'issue') {
      const switchedAt = (await sampleToken(session)).issuedAt;
      journal = { ...journal, signingKey: { ...journal.signingKey, switchedAt } };
    }
    journal = { ...journal, phase: name === 'trust' ? 'issue' : 'finish', hooksRun: [], before: undefined };
    await (isOpen ? journalFile.save(journal) : journalFile.end(journal));
  }
  if (names.length === 0) await writeBack();
  if (isOpen) {
    const change = authorityChangeOf(journal, plan);
    const nodes = change && (await findRenewedNodes(session, change, journal));
    await journalFile.save({ ...journal, nodes: nodes ?? journal.nodes });
  }
  return {
    certificates: issuedIn(journal),
    restarted,
    written,
    next: isOpen ? commandOf(journal) : undefined,
  };
}

function issuedIn({ authority, clients = [], leaves }: Journal): RotationResult['certificates'] {
  const named = [...(authority ? [authority] : []), ...clients].flatMap(({ name, next }) =>
    name ? { name, ...next } : [],
  );
  return [...named, ...leaves].map((pair) => {
    const certificate = journalCertificate(pair.certificate);
    const notAfter = new Date(expiryOf(certificate)).toISOString();
    return { name: pair.name, fingerprint: certificate.fingerprint256, notAfter };
  });
}
