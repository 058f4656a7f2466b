import { existsSync } from 'node:fs';
import { initCertificates, type InitResult } from '@belay/certificates';
import { duplicateReleases } from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { usage } from '../helm/policy.ts';
import { loadPlan, type PlanFileOptions } from '../plans/load.ts';
import { warnOnce } from '../plans/warnings.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';

export interface CertsInitOptions extends PlanFileOptions {
  readonly kubeadm?: readonly string[] | undefined;
  readonly authorities?: readonly string[] | undefined;
  readonly newAuthority?: string | undefined;
  readonly overwrite?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

/** `belay certs init` */
export async function init(
  args: string[],
  options: CertsInitOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readClusterFlags(args);
  const { plan: planFile, kubeadm, authorities, newAuthority, overwrite, dryRun = false } = options;
  if (planFile === '-') throw usage('the plan is to be written, so it must be a file', 'Give its path.');
  if (kubeadm && (authorities ?? newAuthority))
    throw usage('--authorities and --new-authority have no meaning with --kubeadm', 'Leave them out.');
  if (newAuthority !== undefined && !/^[a-z\d][\w.-]{0,54}$/i.test(newAuthority))
    throw usage(
      `'${newAuthority}' cannot name an authority's files`,
      'Use up to 55 letters, digits, dots and dashes.',
    );
  const loaded = existsSync(planFile) ? await loadPlan(options, line, terminal) : undefined;
  if (!loaded && !kubeadm)
    throw usage(
      `there is no plan ${planFile} whose releases to search`,
      'Write one with belay plan init, or add --kubeadm FOLDER.',
    );

  await using cluster = kubeadm ? undefined : await openHelmCluster(loaded?.target ?? options, line);
  const duplicates = duplicateReleases(loaded?.plan.components ?? [], cluster?.namespace);
  if (loaded && duplicates.length > 0) throw loaded.reject(duplicates);
  const result = await initCertificates(cluster ? { cluster } : { kubeadm: kubeadm ?? [] }, loaded?.plan, {
    planFile,
    authorities,
    newAuthority,
    overwrite,
    dryRun,
    reject: loaded?.reject ?? (() => new Error('a new plan has no component to reject')),
    onProgress: (message) => terminal.note(message),
    onWarning: (warning) => warnOnce(terminal, warning),
  });
  for (const { where, reason } of result.unplaced) terminal.warning(`${where}: ${reason}`);
  if (options.output === 'json')
    terminal.json({ dryRun, plan: planFile, ...result, warnings: terminal.warnings });
  else
    terminal.result([
      ...table([['FOUND', 'NAME', 'WHERE'], ...rowsOf(result)]),
      '',
      `${dryRun ? 'Would write' : 'Wrote'} ${[...result.files, planFile].join(', ')}.`,
      ...(dryRun ? [] : [`Next: ${nextStep(result, planFile)}`]),
    ]);
  return exitStatus.done;
}

function nextStep({ authorities, certificates, serviceAccountKey }: InitResult, planFile: string): string {
  const isUsed = authorities.some(
    ({ trustedBy = [], signers = [] }) => trustedBy.length + signers.length > 0,
  );
  return certificates.length > 0 || isUsed || serviceAccountKey
    ? `belay certs rotate --plan ${planFile} --dry-run`
    : `nothing uses the authority yet, so there is nothing to rotate. Add entries to 'certificates' in ${planFile}.`;
}

function rowsOf({
  authorities,
  certificates,
  serviceAccountKey,
  controlPlaneNodes = [],
}: InitResult): string[][] {
  const at = (place: {
    file?: string | undefined;
    component?: string | undefined;
    value?: string | undefined;
  }): string =>
    place.file ?? (place.value ? `${place.value} of ${place.component}` : 'the kubeconfig that Belay uses');
  return [
    ...authorities.flatMap(({ name, certFile, trustedBy = [], signers = [] }) => [
      ['authority', name, certFile],
      ...trustedBy.map((place) => ['  trusted by', '', at(place)]),
      ...signers.map((signer) => ['  signer', '', at({ ...signer, value: signer.certValue })]),
    ]),
    ...certificates.map((leaf) => [
      'certificate',
      leaf.name,
      at({ ...leaf, file: leaf.certFile, value: leaf.certValue }),
    ]),
    ...Object.entries(serviceAccountKey ?? {}).flatMap(([role, places]) =>
      places.map((place) => ['service-account key', role.slice(0, -1), at(place)]),
    ),
    ...controlPlaneNodes.map(({ name, folder }) => ['node', name, folder]),
  ];
}
