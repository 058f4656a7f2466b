import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { dirname, resolve } from 'node:path';
import { BelayError, errorCodes, sameJson, type Problem } from '@belay/core';
import { Patience, type HelmCluster } from '@belay/helm-recovery';
import { hasStatus, Lease } from '@belay/kube';
import {
  duplicateReleases,
  preparePlan,
  refusalOf,
  type Plan,
  type ReadyComponent,
} from '@belay/upgrade-plan';
import { holdingsOf, PhaseRun, type Job } from './carry-out.ts';
import { beginJournal, withCluster, withLeaves } from './draft.ts';
import { expiryOf } from './facts.ts';
import { checkFinish, noteNodes } from './finish.ts';
import { forecast, warnOfOtherChanges, type PhaseForecast } from './forecast.ts';
import { JournalFile, type Journal, type PhaseName } from './journal.ts';
import { chainIn } from './pem.ts';
import { phaseOf } from './phase.ts';
import { expectTrusted, footingFor } from './footing.ts';
import { checkRequest, commandOf, leavesFor, phasesFor, type Request } from './request.ts';
import { componentsOf } from './restarts.ts';
import { Site } from './site.ts';

export interface RotationOptions extends Readonly<Job['policy']> {
  /** Its folder is where paths start, and where the journal goes. */
  readonly planFile: string;
  readonly request: Request;
  readonly onProgress: (message: string) => void;
  readonly onWarning: (warning: string) => void;
  /** Gives the error to throw for components whose inputs are not sound. */
  readonly reject: (problems: readonly Problem[]) => Error;
}

export interface RotationResult {
  readonly certificates: readonly {
    readonly name: string;
    readonly fingerprint: string;
    readonly notAfter: string;
  }[];
  readonly restarted: readonly string[];
  /** The command that ends a replacement, while its old authority is still trusted. */
  readonly next: string | undefined;
}

/** A rotation that has been checked and has its material, and has changed nothing yet. */
export interface Rotation extends AsyncDisposable {
  /** Whether an earlier run began it. */
  readonly resumed: boolean;
  /** None when there is nothing left for this command to do. */
  readonly phases: readonly PhaseForecast[];
  run(signal?: AbortSignal): Promise<RotationResult>;
}

/** Makes every check that can be made before a change. Writes nothing, in the cluster or on disk. */
export async function prepareRotation(
  given: HelmCluster,
  plan: Plan,
  options: RotationOptions,
): Promise<Rotation> {
  const { planFile, deadline, attempts, staleAfter, onWarning } = options;
  const duplicates = duplicateReleases(plan.components, given.namespace);
  if (duplicates.length > 0) throw options.reject(duplicates);
  const file = new JournalFile(planFile);
  const stored = await file.read();
  const request =
    options.request.kind === 'finish'
      ? { ...options.request, authority: options.request.authority ?? stored.journal?.authority?.name }
      : options.request;
  const wanted = leavesFor(request, plan);
  checkRequest(request, stored, file.path);
  if (request.kind === 'finish' && stored.journal === undefined) {
    const result = { certificates: [], restarted: [], next: undefined };
    return { resumed: true, phases: [], run: async () => result, [Symbol.asyncDispose]: async () => {} };
  }

  const desk = { plan, folder: dirname(resolve(planFile)), now: Date.now(), onWarning };
  const begun = stored.journal ?? (await beginJournal(request, given.access, desk));
  const { access, kubeconfigTrusts } = footingFor(given.access, begun, desk);
  const cluster = given.withAccess(access);
  try {
    const patience = (): Patience => new Patience('the rotation', deadline, options);
    const site = new Site(cluster, patience());
    await expectTrusted(site);
    // The run that was cut off may have just restarted it.
    await site.ask((calls) => cluster.untilReady(calls));
    const holdings = await holdingsOf({ ...desk, site });
    const journal = await withLeaves(await withCluster(begun, site, file.path), wanted, site, {
      ...desk,
      holdings,
    });
    if (request.kind === 'finish')
      await checkFinish(site, journal, { plan, ignoreNodes: request.ignoreNodes });
    const names = phasesFor(request, journal);
    const components = names.flatMap((name) => componentsOf(phaseOf(name, journal, plan, holdings)));
    const ready = await readyComponents(cluster, plan, components, { ...options, ...desk });
    const job = { ...desk, site, file, ready, kubeconfigTrusts, policy: { deadline, attempts, staleAfter } };
    const phases: PhaseForecast[] = [];
    for (const name of names) phases.push(await forecast(name, journal, job, holdings));
    if (stored.journal === undefined) await warnOfOtherChanges(job);
    return {
      resumed: stored.journal !== undefined && !(request.kind === 'finish' && journal.before === undefined),
      phases,
      // The time that a person took to answer does not count towards the deadline.
      run: (signal) =>
        run(
          { ...job, site: new Site(cluster, patience(), signal) },
          { journal, names, stored: stored.journal },
        ),
      [Symbol.asyncDispose]: () => cluster.close(),
    };
  } catch (error) {
    await cluster.close();
    throw error;
  }
}

async function readyComponents(
  cluster: HelmCluster,
  plan: Plan,
  names: readonly string[],
  options: RotationOptions & { readonly folder: string },
): Promise<readonly ReadyComponent[]> {
  const components = plan.components.filter(({ id }) => names.includes(id));
  if (components.length === 0) return [];
  const onWarning = (component: string, warning: string): void =>
    options.onWarning(`${component}: ${warning}`);
  const { ready, problems } = await preparePlan(cluster, { ...plan, components }, { ...options, onWarning });
  if (ready === undefined) throw options.reject(problems);
  for (const outcome of refusalOf(ready) ?? []) if ('error' in outcome) throw outcome.error;
  return ready;
}

interface Agenda {
  readonly journal: Journal;
  readonly names: readonly PhaseName[];
  /** What the file held when the rotation was checked. */
  readonly stored: Journal | undefined;
}

async function run(checked: Job, { journal: first, names, stored }: Agenda): Promise<RotationResult> {
  const { cluster, patience, signal } = checked.site;
  const lease = await takeLease(checked);
  const site = new Site(
    cluster,
    patience,
    AbortSignal.any([signal, lease?.lost].filter((found) => found !== undefined)),
  );
  const job = { ...checked, site };
  const restarted: string[] = [];
  let journal = first;
  try {
    if (!sameJson((await job.file.read()).journal, stored))
      throw new BelayError('Busy', 'another Belay has worked on this rotation meanwhile', {
        remedy: 'Run the same command again.',
      });
    for (const name of names) {
      if (journal.kind === 'replace') patience.say(`phase ${name}`);
      const phase = await PhaseRun.of(job, journal);
      await phase.run();
      restarted.push(...phase.restarted);
      journal = { ...journal, phase: name === 'trust' ? 'issue' : 'finish', hooksRun: [], before: undefined };
      await (journal.kind === 'replace' && name !== 'finish'
        ? job.file.save(journal)
        : job.file.end(journal));
    }
    const isOpen = journal.kind === 'replace' && !names.includes('finish');
    if (isOpen) await job.file.save(await noteNodes(site, journal, job.plan));
    return { certificates: summaryOf(journal), restarted, next: isOpen ? commandOf(journal) : undefined };
  } catch (thrown) {
    const error = BelayError.from(thrown);
    // These promise that nothing was changed, and by now something may have been.
    if (errorCodes[error.code] === 'work' || sameJson((await job.file.read()).journal, stored)) throw error;
    throw new BelayError('RotationStalled', error.reason, {
      object: error.object,
      remedy: error.remedy,
      cause: error,
    });
  } finally {
    await lease?.release(undefined);
  }
}

/** Without the right to it, two rotations at once are the user's to avoid. */
async function takeLease({ site, plan }: Job): Promise<Lease | undefined> {
  const { client, namespace: fallback } = site.cluster;
  const namespace =
    plan.components.map((component) => component.namespace ?? fallback).toSorted()[0] ?? 'kube-system';
  const holder = `${hostname()}/${process.pid}/${randomBytes(4).toString('hex')}`;
  const onHeld = (other: string, alive: boolean): void => {
    if (alive)
      throw new BelayError('Busy', `another Belay (${other}) is rotating certificates`, {
        remedy: 'Wait for it to finish, or stop it.',
      });
    site.patience.say(`checking whether the Belay that was rotating certificates (${other}) is alive`);
  };
  try {
    return await site.ask((calls) =>
      Lease.take({ client, namespace, name: 'belay-certs', holder, calls, onHeld }),
    );
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    site.patience.warn(
      `going on without a Lease in ${namespace}, so make sure that no other rotation is running`,
    );
    return undefined;
  }
}

function summaryOf({ authority, leaves }: Journal): RotationResult['certificates'] {
  return [...(authority ? [{ name: authority.name, ...authority.next }] : []), ...leaves].map(
    ({ name, certificate: pem }) => {
      const [certificate] = chainIn(pem, name);
      return {
        name,
        fingerprint: certificate.fingerprint256,
        notAfter: new Date(expiryOf(certificate)).toISOString(),
      };
    },
  );
}
