import { earlierRevisions } from '../cleanup/leftovers.ts';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import { operationFor } from '../helm/operation.ts';
import { applyFlags } from '../helm/translate.ts';
import { checkInputs } from '../preview/preflight.ts';
import { inputsLabelFor } from '../preview/unchanged.ts';
import type { History } from '../records/history.ts';
import { diffBaseOf, nextRevisionNumber } from '../records/lineage.ts';
import { Revision, type ReleaseRecord } from '../records/revision.ts';
import { planAttempt } from '../retry/plan-attempt.ts';
import { rotatedLabel } from '../rotation/keep-values.ts';
import { pauseOrGiveUp, type HelmFailure, type HelmSuccess } from '../session/outcome.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { runHelm } from '../session/run-helm.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';
import { checkApiServices } from './check-api-services.ts';
import { deleteImmutable } from './delete-immutable.ts';
import { editRevision } from './edit-revision.ts';
import { labelNamespace } from './namespace.ts';
import { protectingData } from './protect-data.ts';

/** One attempt at the upgrade. After a failure it resolves to undefined if there is to be another, and throws if not. */
export async function deploy(session: UpgradeSession, history: History): Promise<Revision | undefined> {
  const { upgrade } = session;
  const base = diffBaseOf(history);
  if (session.attempts++ === 0) session.installs = base === undefined;
  session.lastGood = base && lastGoodRevision(history);
  session.rolledBack = false;
  const outcome = await attempt(session, history);
  if ('revision' in outcome) return outcome.revision;

  if (!session.changed) await checkInputs(upgrade, session.signals);
  const mayDelete = outcome.failure === 'permanent' && upgrade.flags.rollsBackOnFailure;
  const isFixed = mayDelete && (await deleteImmutable(session, outcome.reason));
  await pauseOrGiveUp(session, isFixed ? { ...outcome, failure: 'interrupted' } : outcome, session.attempts);
  return undefined;
}

async function attempt(session: UpgradeSession, history: History): Promise<HelmSuccess | HelmFailure> {
  const { upgrade, attempts } = session;
  const { flags, version } = upgrade;
  const newest = history.revisions.at(-1);
  const number = nextRevisionNumber(history);
  const asksForApis = await upgrade.mentions(/apiVersions\.has/i);
  const [unavailable, operation, inputsLabel] = await Promise.all([
    asksForApis ? checkApiServices(session, history) : undefined,
    operationFor(upgrade, history),
    session.request(({ calls }) => inputsLabelFor(upgrade, number, calls)),
  ]);
  if (unavailable) return unavailable;
  const plan = await planAttempt(session, history, operation);
  if ('failure' in plan) return plan;

  const { verb, flags: inputs, chart } = plan.operation;
  // Pruning protects only a deployed revision, and while recovering there may be none.
  const historyMax = newest === undefined || newest.status === 'deployed' ? flags.value('history-max') : '0';
  const labels = [inputsLabel, session.wasRotated && version.takesLabels && `${rotatedLabel}=v1`];
  const installs = diffBaseOf(history) === undefined;
  const again = attempts > 1 ? ` (attempt ${attempts})` : '';
  session.say(`${installs ? 'installing' : 'upgrading to'} revision ${number}${again}`);
  const words = [
    ...inputs,
    ...applyFlags(verb, flags, version.major, newest?.applyMethod),
    ...(historyMax === undefined || verb === 'install' ? [] : [`--history-max=${historyMax}`]),
    ...labels.flatMap((label) => (label ? `--labels=${label}` : [])),
  ];
  const serverSide = version.major === 4 && !words.includes('--server-side=false');
  if (installs && serverSide && flags.isOn('create-namespace')) await labelNamespace(session);
  // Helm need not wait for a check that can only warn, nor for the records that the clean-up needs to be decoded.
  const meanwhile = async (): Promise<void> => {
    if (!asksForApis) await checkApiServices(session, history);
    earlierRevisions(history);
  };
  const outcome = await protectingData(session, plan.toProtect ?? [], () =>
    runHelm(session, history, { verb, flags: words, operand: chart, upgrade, meanwhile }),
  );
  if ('failure' in outcome || plan.amended === undefined) return outcome;
  return { ...outcome, revision: await restoreRecord(session, outcome, plan.amended) };
}

/** Makes the record of a pre-rendered chart what the real chart's would be, with every hook for later operations. */
async function restoreRecord(
  session: ReleaseSession,
  { history, revision }: HelmSuccess,
  real: ReleaseRecord,
): Promise<Revision> {
  const hooks = real.fields.hooks?.map((hook) => {
    const ran = revision.fields.hooks?.findLast(({ kind, name }) => kind === hook.kind && name === hook.name);
    return { ...hook, last_run: ran?.last_run ?? hook.last_run };
  });
  const body = { ...revision.body, chart: real.body?.chart, manifest: real.manifest, hooks: hooks ?? [] };
  await editRevision(session, history, { revision, body });
  return new Revision(revision.stored, body);
}
