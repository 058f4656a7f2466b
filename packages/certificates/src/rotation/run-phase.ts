import { resolve } from 'node:path';
import { parseDuration, sleep } from '@belay/core';
import type { ReadyComponent } from '@belay/plan-components';
import { stalled, type Site } from '../cluster/session.ts';
import { look } from '../cluster/tls-probe.ts';
import { deliver, type Consignment } from '../delivery/helm-upgrade.ts';
import { runHook } from '../delivery/hooks.ts';
import { componentsOf, digestsOf, findRestarts, rolledBy, type Restart } from '../delivery/restart-order.ts';
import { awaitRollout, describeWorkload, restart } from '../delivery/rollout.ts';
import { replaceKubeconfig, trustedByAdmin, writeAuthority, writeClient } from '../files/admin-kubeconfig.ts';
import { replaceFile } from '../files/atomic-file.ts';
import { changedKubeconfig, readKubeconfigHolder } from '../files/kubeconfig-file.ts';
import { describePlace } from '../inventory/locations.ts';
import { Holdings } from '../inventory/snapshot.ts';
import { checkRelease, type CheckedRelease, type ReleaseContext } from '../preflight/release.ts';
import { readAddress } from '../schema/notation.ts';
import { accepts, awaitCaBundles, awaitRootBundles } from '../verify/bundles.ts';
import { notDeployed } from '../verify/deployed.ts';
import { dayOf, edited, expiryOf, isSame } from '../x509/certificate.ts';
import { chainIn, spell } from '../x509/pem.ts';
import type { Journal, JournalFile } from './journal.ts';
import { phaseOf, successionIn, type Phase, type Served } from './phase.ts';

/** All that a rotation has at hand once it is checked. */
export interface Job extends ReleaseContext {
  readonly folder: string;
  readonly file: JournalFile;
  readonly ready: readonly ReadyComponent[];
  readonly policy: Consignment['policy'];
  /** Whether the kubeconfig is one of the authority's holders. */
  readonly kubeconfigTrusts: boolean;
  /** By component, at the revision that was checked or that this run has made. Any other is someone else's. */
  readonly releases: Map<string, CheckedRelease>;
}

const usualTimeout = 5 * 60_000;
/** Each API server reads a changed caBundle from a cache of its own, and says nothing when it has. */
const cacheDelay = 2000;

/** Verifiers first, and otherwise in the plan's order. */
export function upgradeOrder(phase: Phase, ready: readonly ReadyComponent[]): ReadyComponent[] {
  const verifiers = componentsOf({
    ...phase,
    deliveries: phase.deliveries.filter(({ role }) => role === 'verifier'),
  });
  const rank = ({ component }: ReadyComponent): number => Number(!verifiers.includes(component.id));
  return ready
    .filter(({ component }) => componentsOf(phase).includes(component.id))
    .toSorted((a, b) => rank(a) - rank(b));
}

/** One phase, from wherever an earlier run left it. Every step can be repeated. */
export class PhaseRun {
  readonly restarted: string[] = [];
  readonly #job: Job;
  readonly phase: Phase;
  #journal: Journal;
  #holdings: Holdings;

  static async of(job: Job, journal: Journal): Promise<PhaseRun> {
    return new PhaseRun(job, journal, await holdingsOf(job));
  }

  private constructor(job: Job, journal: Journal, holdings: Holdings) {
    this.#job = job;
    this.#journal = journal;
    this.#holdings = holdings;
    this.phase = phaseOf(journal.phase, journal, job.plan, holdings);
  }

  async run(): Promise<void> {
    const { site, plan } = this.#job;
    const phase = this.phase;
    const before = { ...digestsOf(componentsOf(phase), this.#holdings), ...this.#journal.before };
    await this.#note({ before });
    if (phase.name === 'finish') await this.#awaitServed();
    await this.#updateKubeconfig();
    await this.#writeFiles();
    await this.#writeKubeconfigs();
    await this.#runHooks();
    await this.#upgradeReleases(before);

    const restarts = await findRestarts(site, phase, this.#holdings, before);
    const succession = successionIn(this.#journal, plan);
    await this.#restart(restarts.filter(({ stage }) => stage === 'verifier'));
    if (succession && phase.trust) await awaitRootBundles(site, succession, phase.trust, this.#timeout());
    await this.#restart(restarts.filter(({ stage }) => stage !== 'verifier'));
    if (succession && phase.trust) {
      const leaves = this.#journal.leaves.map(({ certificate }) => chainIn(certificate, 'the journal')[0]);
      await awaitCaBundles(site, { succession, edit: phase.trust, leaves }, this.#timeout());
    }
    if (phase.name === 'trust') await sleep(cacheDelay, site.signal);
    await this.#awaitServed();
    await this.#expectArrived();
    await this.#verifyAdmin();
  }

  async #updateKubeconfig(): Promise<void> {
    const { site, kubeconfigTrusts } = this.#job;
    const { access } = site.cluster;
    const { trust, admin } = this.phase;
    const { id, kind } = this.#journal;
    if (trust && kubeconfigTrusts && access.origin?.authority) {
      site.patience.say(`updating the authority in ${access.origin.authority.file}`);
      await writeAuthority(access.origin.authority, spell(edited(trustedByAdmin(access), trust)), id);
    }
    if (admin && access.origin?.client) {
      // One that the server does not take would lock the admin out.
      if (kind === 'replace') await this.#awaitAccepted();
      site.patience.say(`updating the client certificate in ${access.origin.client.file}`);
      await writeClient(access.origin.client, admin, id);
    }
  }

  async #writeFiles(): Promise<void> {
    const { site, folder, file } = this.#job;
    for (const { place, pem } of this.phase.deliveries) {
      if (!('file' in place) || this.#holdings.at(place) === pem) continue;
      site.patience.say(`writing ${place.file}`);
      const manner = {
        secret: pem.includes('PRIVATE KEY'),
        backup: file.backupOf(place.file, this.#journal),
      };
      await replaceFile(resolve(folder, place.file), pem, manner);
    }
  }

  async #writeKubeconfigs(): Promise<void> {
    const { site, plan, folder, file: journalFile } = this.#job;
    const succession = successionIn(this.#journal, plan);
    for (const { file } of this.phase.kubeconfigs) {
      // It is read again, since it may be the admin's own, which has just been written.
      const holder = await readKubeconfigHolder(file, folder);
      if (holder === undefined || succession === undefined)
        throw stalled(`${file} is no kubeconfig any more`, 'Put it back.');
      site.patience.say(`updating the kubeconfig ${file}`);
      const text = changedKubeconfig(holder, this.phase, { succession, folder });
      await replaceKubeconfig(resolve(folder, file), text, journalFile.backupOf(file, this.#journal));
    }
  }

  async #runHooks(): Promise<void> {
    const { site, plan, folder } = this.#job;
    for (const phase of this.phase.hooks) {
      if (this.#journal.hooksRun.includes(phase)) continue;
      site.patience.say(`running the ${phase} hook`);
      const hook = { phase, folder, command: plan.hooks[phase] ?? [] };
      await runHook(hook, (line) => site.patience.say(`${phase} hook: ${line}`), site.signal);
      await this.#note({ hooksRun: [...this.#journal.hooksRun, phase] });
    }
  }

  /** It waits only for what Helm rolls: a pod that is down for an expired certificate needs its restart first. */
  async #upgradeReleases(before: Record<string, string>): Promise<void> {
    const { site, plan, policy, ready, releases } = this.#job;
    for (const item of upgradeOrder(this.phase, ready)) {
      const { id } = item.component;
      const holdings = await holdingsOf(this.#job);
      const known = releases.get(id);
      const isKnown = known?.renderer && known.revision === holdings.release(id).number;
      const checked = isKnown ? known : await checkRelease(this.#job, item, holdings, [this.phase]);
      await deliver(site, item, { plan, policy, holdings, checked, phase: this.phase });
      this.#holdings = await holdingsOf(this.#job);
      // The first check was of every phase, and a later one only of this.
      if (isKnown) releases.set(id, { ...known, revision: this.#holdings.release(id).number });
      for (const workload of rolledBy(item.component.id, this.#holdings, before))
        await awaitRollout(site, workload, this.#timeout(item));
    }
  }

  async #restart(restarts: readonly Restart[]): Promise<void> {
    const { id, phase, leaves } = this.#journal;
    // A leaf that joins the plan midway needs a restart that the others have had already.
    const mark = phase === 'issue' ? `${id}-${phase}-${leaves.length}` : `${id}-${phase}`;
    for (const { workload, rolled } of restarts) {
      if (!rolled) await restart(this.#job.site, workload, mark, this.#timeout());
      this.restarted.push(describeWorkload(workload));
    }
  }

  /** Late, since a controller may write its own certificate over the new one as it starts. */
  async #expectArrived(): Promise<void> {
    for (const { place, pem } of this.phase.deliveries) {
      if ('file' in place) continue;
      const reason = await notDeployed(this.#job.site, this.#holdings.release(place.component), pem);
      if (reason !== undefined)
        throw stalled(
          `${describePlace(place)} is set, but ${reason}`,
          'Stop whatever else writes there, and run belay upgrade --plan.',
        );
    }
  }

  async #awaitServed(): Promise<void> {
    const { site, plan, ready } = this.#job;
    const remedy =
      "Have that server read the new certificate: list it under 'restart', or restart it in a hook.";
    for (const served of this.phase.served) {
      const component = plan.certificates.find(({ name }) => name === served.name)?.component;
      const milliseconds = this.#timeout(ready.find((item) => item.component.id === component));
      await site.until(() => notYetServed(site, served), { milliseconds, remedy });
      site.patience.say(`${served.address} serves the new certificate ${served.name}`);
    }
  }

  async #verifyAdmin(): Promise<void> {
    const { site } = this.#job;
    const { admin } = this.#journal;
    if (admin === undefined) return;
    if (this.phase.name !== 'finish') return this.#awaitAccepted();
    const remedy = "Take the old authority out of its --client-ca-file, by 'trustedBy' or the finish hook.";
    await site.until(
      async () =>
        (await accepts(site, admin.old)) === false
          ? undefined
          : 'the API server has not rejected the old client certificate',
      { milliseconds: this.#timeout(), remedy },
    );
  }

  #awaitAccepted(): Promise<void> {
    const { site } = this.#job;
    const { admin } = this.#journal;
    const remedy = "Give its --client-ca-file the bundle, by 'trustedBy' or the trust hook.";
    return site.until(
      async () =>
        !admin || (await accepts(site, admin.next))
          ? undefined
          : 'the API server does not accept the new client certificate',
      { milliseconds: this.#timeout(), remedy },
    );
  }

  /** The component's, or else the longest of any. */
  #timeout(item?: ReadyComponent): number {
    const timeouts = (item ? [item] : this.#job.ready).map(
      ({ component: { timeout } }) => (timeout ? parseDuration(timeout) : 0) || usualTimeout,
    );
    return timeouts.length > 0 ? Math.max(...timeouts) : usualTimeout;
  }

  async #note(progress: Partial<Journal>): Promise<void> {
    this.#journal = { ...this.#journal, ...progress };
    await this.#job.file.save(this.#journal);
  }
}

export function holdingsOf({ site, plan, folder }: Pick<Job, 'site' | 'plan' | 'folder'>): Promise<Holdings> {
  return site.ask((calls) => Holdings.read({ plan, folder, cluster: site.cluster }, calls));
}

async function notYetServed(site: Site, { name, address, certificate }: Served): Promise<string | undefined> {
  const target = readAddress(address);
  for (const sighting of target ? await look(site, target) : []) {
    if (sighting.certificate === undefined) return `${sighting.where}: ${sighting.trouble}`;
    if (!isSame(sighting.certificate, certificate))
      return `${sighting.where} does not serve the new certificate ${name}, but one that expires on ${dayOf(expiryOf(sighting.certificate))}`;
  }
  return undefined;
}
