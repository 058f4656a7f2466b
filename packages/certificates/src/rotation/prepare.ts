import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { dirname, resolve } from 'node:path';
import { BelayError, errorCodes, sameJson } from '@belay/core';
import { OperationContext, type HelmCluster } from '@belay/helm-recovery';
import { hasStatus, Lease } from '@belay/kube';
import { duplicateReleases } from '@belay/plan-components';
import { Site } from '../cluster/session.ts';
import { componentsOf } from '../delivery/restart-order.ts';
import { componentsIn, preparer, readyComponents, type ComponentOptions } from '../inventory/components.ts';
import { checkFinish, noteNodes } from '../preflight/finish.ts';
import { awaitsRenewal, withPreviewCluster } from '../preflight/preview-cluster.ts';
import { checkRelease } from '../preflight/release.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { ValuesUpdate, writeValues, type ValuesContext, type WrittenFile } from '../values/write.ts';
import { expiryOf } from '../x509/certificate.ts';
import { chainIn } from '../x509/pem.ts';
import { JournalFile, type Journal, type PhaseName } from './journal.ts';
import { expectTrusted, footingFor } from './own-access.ts';
import { phaseOf, type Phase } from './phase.ts';
import { forecast, type PhaseForecast } from './preview-phase.ts';
import { checkRequest, commandOf, leavesFor, phasesFor, type RotationRequest } from './request.ts';
import { holdingsOf, PhaseRun, type Job } from './run-phase.ts';
import { beginJournal, withCluster, withLeaves } from './update-journal.ts';

export interface RotationOptions extends ComponentOptions, Readonly<Job['policy']> {
  readonly request: RotationRequest;
  /** Also write the certificates to the files that the plan takes its values from. */
  readonly writeValues?: boolean | undefined;
  /** Is given what else a rotation would change, before it is refused for that. Secrets are hidden, other values are not. */
  readonly onDiff?: ((lines: readonly string[]) => void) | undefined;
}

export interface RotationResult {
  readonly certificates: readonly {
    readonly name: string;
    readonly fingerprint: string;
    readonly notAfter: string;
  }[];
  readonly restarted: readonly string[];
  /** The files that values were written back to. */
  readonly written: readonly WrittenFile[];
  /** The command that ends a replacement, while its old authority is still trusted. */
  readonly next: string | undefined;
}

/** A rotation that has been checked and has its material, and has changed nothing yet. */
export interface Rotation extends AsyncDisposable {
  /** Whether an earlier run began it. */
  readonly resumed: boolean;
  /** None when there is nothing left for this command to do. */
  readonly phases: readonly PhaseForecast[];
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
    const write = async (dryRun: boolean): Promise<readonly WrittenFile[]> =>
      options.writeValues ? writeValues(given, plan, { ...options, dryRun }) : [];
    const result = { certificates: [], restarted: [], next: undefined };
    return {
      resumed: true,
      phases: [],
      written: await write(true),
      run: async () => ({ ...result, written: await write(false) }),
      [Symbol.asyncDispose]: async () => {},
    };
  }

  const desk = { plan, folder: dirname(resolve(planFile)), now: Date.now(), onWarning };
  const begun = stored.journal ?? (await beginJournal(request, given.access, desk));
  const { access, kubeconfigTrusts } = footingFor(given.access, begun, desk);
  const cluster = given.withAccess(access);
  try {
    const patience = (): OperationContext => new OperationContext('the rotation', deadline, options);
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
      await checkFinish(site, journal, { plan, holdings, ignoreNodes: request.ignoreNodes });
    const names = phasesFor(request, journal);
    const planned = names.map((name) => phaseOf(name, journal, plan, holdings));
    const components = planned.flatMap(componentsOf);
    const ready = await readyComponents(
      cluster,
      plan,
      options.writeValues ? componentsIn(plan) : components,
      options,
    );
    const job: Job = {
      ...desk,
      site,
      file,
      ready,
      kubeconfigTrusts,
      policy: { deadline, attempts, staleAfter },
      resumed: stored.journal !== undefined,
      onDiff: options.onDiff ?? ((): void => {}),
      releases: new Map(),
      prepare: preparer(cluster, plan, options),
    };
    const phases: PhaseForecast[] = [];
    for (const name of names) phases.push(await forecast(name, journal, job, holdings));
    if (awaitsRenewal(given.access, journal)) {
      // What is rendered there does not outlast it, so each release is checked again before its upgrade.
      await withPreviewCluster(cluster, async (preview) => {
        const context = { ...job, prepare: preparer(preview, plan, options) };
        for (const item of await readyComponents(preview, plan, components, options))
          await checkRelease(context, item, holdings, planned);
      });
    } else
      for (const item of ready)
        job.releases.set(item.component.id, await checkRelease(job, item, holdings, planned));
    const values = options.writeValues ? { plan, planFile, ready } : undefined;
    return {
      written: values ? (await ValuesUpdate.prepare(values, planned)).files : [],
      resumed: stored.journal !== undefined && !(request.kind === 'finish' && journal.before === undefined),
      phases,
      // The time that a person took to answer does not count towards the deadline.
      run: (signal) =>
        run(
          { ...job, site: new Site(cluster, patience(), signal) },
          { journal, names, values, stored: stored.journal },
        ),
      [Symbol.asyncDispose]: () => cluster.close(),
    };
  } catch (error) {
    await cluster.close();
    throw error;
  }
}

interface Agenda {
  readonly journal: Journal;
  readonly names: readonly PhaseName[];
  /** What the file held when the rotation was checked. */
  readonly stored: Journal | undefined;
  /** Undefined unless values are to be written back. */
  readonly values: ValuesContext | undefined;
}

async function run(checked: Job, { journal: first, names, stored, values }: Agenda): Promise<RotationResult> {
  const { cluster, patience, signal } = checked.site;
  const lease = await takeLease(checked);
  const site = new Site(
    cluster,
    patience,
    AbortSignal.any([signal, lease?.lost].filter((found) => found !== undefined)),
  );
  const job = { ...checked, site };
  const restarted: string[] = [];
  const done: Phase[] = [];
  let written: readonly WrittenFile[] = [];
  let journal = first;
  const writeBack = async (): Promise<void> => {
    const update = values && (await ValuesUpdate.prepare(values, done));
    await update?.write(journal.id);
    written = update?.files ?? [];
  };
  try {
    if (!sameJson((await job.file.read()).journal, stored))
      throw new BelayError('Busy', 'another Belay has worked on this rotation meanwhile', {
        remedy: 'Run the same command again.',
      });
    for (const name of names) {
      if (journal.kind === 'replace') patience.say(`phase ${name}`);
      const phaseRun = await PhaseRun.of(job, journal);
      await phaseRun.run();
      restarted.push(...phaseRun.restarted);
      done.push(phaseRun.phase);
      // Before the journal moves on, so that a run which is cut off here does not start another rotation.
      if (name === names.at(-1)) await writeBack();
      journal = { ...journal, phase: name === 'trust' ? 'issue' : 'finish', hooksRun: [], before: undefined };
      await (journal.kind === 'replace' && name !== 'finish'
        ? job.file.save(journal)
        : job.file.end(journal));
    }
    if (names.length === 0) await writeBack();
    const isOpen = journal.kind === 'replace' && !names.includes('finish');
    if (isOpen) await job.file.save(await noteNodes(site, journal, job.plan));
    return {
      certificates: summaryOf(journal),
      restarted,
      written,
      next: isOpen ? commandOf(journal) : undefined,
    };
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
