// `belay certs init`: writes a plan's certificate sections, and the files that they name.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { BelayError, describeProblem, readTextFile } from '@belay/core';
import { OperationContext, type HelmCluster } from '@belay/helm-recovery';
import { ClusterSession } from '../cluster/session.ts';
import { refusal } from '../errors.ts';
import { checkWritable, readEditableText, replaceFile } from '../files/atomic-file.ts';
import { JournalFile, newRotationId } from '../phases/journal.ts';
import { commandOf } from '../rotation/request.ts';
import { checkPki } from '../schema/check.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { hasPrivateKey } from '../x509/pem.ts';
import { sectionNames, type Discovery, type PemFile, type Sections, type Unplaced } from './discovery.ts';
import { readKubeadmFolder } from './kubeadm-folder.ts';
import { discoverKubeadm } from './kubeadm.ts';
import { emptyPlan, withSections } from './plan-text.ts';
import { discoverReleases, type ReleaseSearch } from './releases.ts';

export interface InitOptions extends ReleaseSearch {
  /** Replace the certificate sections that the plan has. */
  readonly overwrite?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

/** Where to look: in the folders of kubeadm's control-plane nodes, or in the plan's releases. */
export type InitSource = { readonly kubeadm: readonly string[] } | { readonly cluster: HelmCluster };

export interface InitResult extends Sections {
  /** The files that were created, besides the plan. */
  readonly files: readonly string[];
  readonly unplaced: readonly Unplaced[];
}

/** `plan` is undefined if its file does not exist yet. It writes everything or nothing, and changes no cluster. */
export async function initCertificates(
  source: InitSource,
  plan: PkiPlan | undefined,
  options: InitOptions,
): Promise<InitResult> {
  const { planFile, onWarning } = options;
  const folder = dirname(resolve(planFile));
  const journalFile = new JournalFile(planFile);
  const present = sectionNames.filter((name) => Object.keys(plan?.[name] ?? {}).length > 0);
  if (present.length > 0 && !options.overwrite)
    throw new BelayError('Usage', `it has ${present.join(', ')} already`, {
      object: planFile,
      remedy: 'Add --overwrite to replace them.',
    });
  const { journal } = await journalFile.read();
  if (journal)
    throw refusal(planFile, 'a rotation of this plan is under way', `End it first: ${commandOf(journal)}`);
  const before = plan ? await readEditableText(planFile) : emptyPlan;

  const { files, unplaced, ...sections } =
    'kubeadm' in source
      ? discoverKubeadm(await Promise.all(source.kubeadm.map((given) => readKubeadmFolder(given, folder))))
      : await discoverReleases(
          {
            session: new ClusterSession(
              source.cluster,
              new OperationContext('the search', { deadline: 300_000, onWarning }),
            ),
            plan: plan ?? { components: [], authorities: [], certificates: [], hooks: {} },
            folder,
          },
          options,
        );
  expectUsable({ ...sections, unplaced });
  const after = withSections(before, sections, planFile);
  const created = await filesToCreate(files, folder);
  await checkWritable(resolve(planFile));
  if (!options.dryRun) {
    const written: string[] = [];
    try {
      if (plan || created.length > 0) await journalFile.makeFolder();
      for (const { file, pem } of created) {
        written.push(resolve(folder, file));
        await replaceFile(resolve(folder, file), pem, { secret: hasPrivateKey(pem) });
      }
      // The plan comes last, so that it never names a file which is not there.
      const backup = journalFile.backupOf(basename(planFile), newRotationId(Date.now()));
      await replaceFile(resolve(planFile), after, { secret: false, backup });
    } catch (error) {
      for (const path of written) await rm(path, { force: true });
      throw error;
    }
  }
  return { ...sections, files: created.map(({ file }) => file), unplaced };
}

function expectUsable({ unplaced, ...sections }: Omit<Discovery, 'files'>): void {
  if (sections.authorities.length === 0 && !sections.serviceAccountKey) {
    const found = unplaced.map(({ where, reason }) => `${where}: ${reason}.`);
    const remedy = found.join(' ') || 'For the files of a kubeadm cluster, add --kubeadm FOLDER.';
    throw refusal(undefined, 'nothing was found that a rotation could renew', remedy);
  }
  const [problem] = checkPki({ ...sections, hooks: {} });
  if (problem)
    throw refusal(
      undefined,
      `what was found makes no valid plan: ${describeProblem(problem)}`,
      'Give each folder once.',
    );
}

/** A file that holds the same already is left out, and one that holds anything else is refused. */
async function filesToCreate(files: readonly PemFile[], folder: string): Promise<PemFile[]> {
  const created: PemFile[] = [];
  for (const one of files) {
    const path = resolve(folder, one.file);
    if (!existsSync(path)) {
      await checkWritable(path);
      created.push(one);
    } else if ((await readTextFile(path)).replace(/\s/g, '') !== one.pem.replace(/\s/g, ''))
      throw refusal(one.file, 'it exists, and holds something else', 'Move it away.');
  }
  return created;
}
