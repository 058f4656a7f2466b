import { dirname, resolve } from 'node:path';
import { OperationContext, type HelmCluster } from '@belay/helm-recovery';
import { duplicateReleases } from '@belay/plan-components';
import { ClusterSession } from '../cluster/session.ts';
import type { UpgradePolicy } from '../delivery/helm-upgrade.ts';
import { componentsAt, prepareComponents, type ComponentOptions } from '../inventory/components.ts';
import { allLocations, isOnNodesOnly } from '../inventory/locations.ts';
import { readSnapshot, type PlanScope, type PlanSnapshot } from '../inventory/snapshot.ts';
import { readStaticPods } from '../inventory/static-pods.ts';
import { JournalFile, replacedBy, type Journal } from '../phases/journal.ts';
import { authorityChangeOf, locationsOf, phaseOf } from '../phases/phase.ts';
import { signingKeyChangeOf } from '../phases/signing-key.ts';
import { expectApiServerTrusted } from '../preflight/api-server.ts';
import { checkControlPlane, observeNodes } from '../preflight/control-plane.ts';
import { checkFinish } from '../preflight/finish.ts';
import type { DiffListener } from '../preflight/only-certificates.ts';
import { refuseOtherManagers } from '../preflight/other-managers.ts';
import type { RenderContext } from '../preflight/release-renderer.ts';
import { checkRelease } from '../preflight/release.ts';
import { checkKeyInUse, checkKeyLocations, checkTokenHolders } from '../preflight/signing-key.ts';
import { isKubeconfigExpired, withTemporaryKubeconfig } from '../preflight/temporary-kubeconfig.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { prepareValuesUpdate, writeValues, type WrittenFile } from '../values/write.ts';
import type { RotationContext } from './context.ts';
import { beginJournal, withCluster, withLeaves, withSigningKey } from './new-journal.ts';
import { accessDuringRotation } from './own-access.ts';
import { previewPhase, type PhasePreview } from './preview-phase.ts';
import { checkRequest, leavesFor, phasesFor, type RotationRequest } from './request.ts';
import { runRotation, type RotationResult } from './run.ts';

export interface RotationOptions extends ComponentOptions, Readonly<UpgradePolicy> {
  readonly request: RotationRequest;
  /** Also write the certificates to the files that the plan takes its values from. */
  readonly writeValues?: boolean | undefined;
  /** Gets a diff of what else a rotation would change, before it is refused for that. Only Secrets are redacted. */
  readonly onDiff?: DiffListener | undefined;
}

/** A rotation that has been checked and has its certificates and keys, but has changed nothing yet. */
export interface Rotation extends AsyncDisposable {
  /** Whether an earlier run began it. */
  readonly resumed: boolean;
  /** Empty when there is nothing left for this command to do. */
  readonly phases: readonly PhasePreview[];
  /** The files that values will be written back to. */
  readonly written: readonly WrittenFile[];
  run(signal?: AbortSignal): Promise<RotationResult>;
}

/** Makes every check that can be made before a change. Writes nothing, in the cluster or on disk. */
export async function prepareRotation(
  given: HelmCluster,
  plan: PkiPlan,
  options: RotationOptions,
): Promise<Rotation> {
  const { planFile, deadline, attempts, staleAfter, onWarning, onDiff } = options;
  const duplicates = duplicateReleases(plan.components, given.namespace);
  if (duplicates.length > 0) throw options.reject(duplicates);
  const journalFile = new JournalFile(planFile);
  const { journal: stored, finished } = await journalFile.read();
  const request =
    options.request.kind === 'finish'
      ? { ...options.request, authority: options.request.authority ?? stored?.authority?.name }
      : options.request;
  const wanted = leavesFor(request, plan);
  checkRequest(request, { journal: stored, finished }, journalFile.path);
  if (request.kind === 'finish' && stored === undefined) return finishedRotation(given, plan, options);

  const issuing = { plan, folder: dirname(resolve(planFile)), now: Date.now(), onWarning };
  const begun = stored ?? (await beginJournal(request, given.access, issuing));
  const { access, updatesKubeconfig } = accessDuringRotation(given.access, begun, issuing);
  const cluster = given.withAccess(access);
  const newSession = (signal?: AbortSignal): ClusterSession =>
    new ClusterSession(cluster, new OperationContext('the rotation', options), signal);
  try {
    const session = newSession();
    const scope = { ...issuing, session };
    const isDown = !replacedBy(begun) && isOnNodesOnly(plan) && (await session.isDown());
    if (isDown)
      onWarning(
        `the API server at ${access.endpoint.server} cannot be used, so the files are renewed without it`,
      );
    else {
      await expectApiServerTrusted(session);
      // An interrupted run may have just restarted the API server.
      await session.request((calls) => cluster.untilReady(calls));
    }
    const snapshot = await readSnapshot(scope);
    let journal = isDown ? begun : await withCluster(begun, session, journalFile.path);
    if (journal.kind === 'serviceAccountKey') {
      journal = await withSigningKey(journal, plan, snapshot);
      await checkSigningKey(scope, request, journal, snapshot);
    } else {
      const missing = wanted.filter(({ name }) => !begun.leaves.some((leaf) => leaf.name === name));
      if (!isDown) await refuseOtherManagers(session, missing, authorityChangeOf(journal, plan), snapshot);
      const only = request.kind === 'leaves' ? request.only : undefined;
      journal = await withLeaves(journal, { wanted, only }, snapshot, scope);
      if (request.kind === 'finish') await checkFinish(scope, journal, snapshot, request.ignoreNodes);
    }

    const names = phasesFor(request, journal);
    const planned = names.map((name) => phaseOf(name, journal, plan, snapshot));
    const { controlPlaneNodes: nodes = [] } = plan;
    const staticPods = (await Promise.all(nodes.map((node) => readStaticPods(node, scope.folder)))).flat();
    const live = nodes.length > 0 && !isDown ? await observeNodes(scope) : undefined;
    for (const phase of planned)
      for (const warning of checkControlPlane(plan, phase, journal, { ...scope, pods: staticPods, live }))
        onWarning(warning);
    const locations = planned.flatMap((phase) => locationsOf(phase));
    const components = componentsAt(plan, options.writeValues ? allLocations(plan) : locations);
    const ready = await prepareComponents(cluster, components, options);
    const context: RotationContext = {
      ...scope,
      journalFile,
      ready,
      updatesKubeconfig,
      staticPods,
      isDown,
      onDiff,
      policy: { deadline, attempts, staleAfter },
      resumed: stored !== undefined,
      checked: new Map(),
      prepare: (some) => prepareComponents(cluster, some, options),
    };
    const phases: PhasePreview[] = [];
    for (const phase of planned) phases.push(await previewPhase(context, phase, journal, snapshot));
    if (ready.length > 0 && isKubeconfigExpired(given.access, journal)) {
      // These checks cannot be kept beyond the temporary kubeconfig, so each is repeated before its upgrade.
      await withTemporaryKubeconfig(cluster, async (temporary) => {
        const prepare: RenderContext['prepare'] = (some) => prepareComponents(temporary, some, options);
        for (const prepared of await prepare(componentsAt(plan, locations)))
          await checkRelease({ ...context, prepare }, prepared, snapshot, planned);
      });
    } else
      for (const prepared of ready)
        context.checked.set(prepared.component.id, await checkRelease(context, prepared, snapshot, planned));

    const values = options.writeValues ? { plan, planFile, ready } : undefined;
    return {
      phases,
      written: values ? (await prepareValuesUpdate(values, planned)).files : [],
      resumed: stored !== undefined && !(request.kind === 'finish' && journal.before === undefined),
      // A new session, so that the time a person took to confirm does not count towards the deadline.
      run: (signal) =>
        runRotation({ ...context, session: newSession(signal) }, { journal, names, values, stored }),
      [Symbol.asyncDispose]: () => cluster.close(),
    };
  } catch (error) {
    await cluster.close();
    throw error;
  }
}

async function checkSigningKey(
  scope: PlanScope,
  request: RotationRequest,
  journal: Journal,
  snapshot: PlanSnapshot,
): Promise<void> {
  const change = signingKeyChangeOf(journal);
  if (change === undefined) return;
  checkKeyLocations(scope.plan, change, journal, snapshot);
  await checkKeyInUse(scope, change);
  if (request.kind === 'finish') await checkTokenHolders(scope, change, journal, request.ignoreTokens);
}

/** `--finish` of a replacement that has ended already can still write values back. */
async function finishedRotation(
  cluster: HelmCluster,
  plan: PkiPlan,
  options: RotationOptions,
): Promise<Rotation> {
  const write = async (dryRun: boolean): Promise<readonly WrittenFile[]> =>
    options.writeValues ? writeValues(cluster, plan, { ...options, dryRun }) : [];
  return {
    resumed: true,
    phases: [],
    written: await write(true),
    run: async () => ({ certificates: [], restarted: [], next: undefined, written: await write(false) }),
    [Symbol.asyncDispose]: async () => {},
  };
}
