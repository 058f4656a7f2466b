import { resolve } from 'node:path';
import { stalled } from '../errors.ts';
import { replaceFile } from '../files/atomic-file.ts';
import { readKubeconfigFile, replaceKubeconfig } from '../files/kubeconfig-file.ts';
import type { PlanScope, PlanSnapshot } from '../inventory/snapshot.ts';
import { kubeconfigAfter } from '../phases/kubeconfig-edit.ts';
import type { RotationPhase } from '../phases/phase.ts';
import { hasPrivateKey } from '../x509/pem.ts';

/** Writes a phase's files and edits its kubeconfigs. `backupOf` gives the path for a file's old content. */
export async function writeFiles(
  { session, folder }: PlanScope,
  phase: RotationPhase,
  snapshot: PlanSnapshot,
  backupOf: (file: string) => string,
): Promise<void> {
  for (const { location, pem } of phase.deliveries) {
    if (!('file' in location) || snapshot.pemAt(location) === pem) continue;
    const { file } = location;
    session.progress(`writing ${file}`);
    await replaceFile(resolve(folder, file), pem, { secret: hasPrivateKey(pem), backup: backupOf(file) });
  }
  for (const { file } of phase.kubeconfigs) {
    // It is read again, since it may be the admin's own kubeconfig, which has just been written.
    const kubeconfig = await readKubeconfigFile(file, folder);
    if (kubeconfig === undefined) throw stalled(`${file} is no kubeconfig any more`, 'Put it back.');
    session.progress(`updating the kubeconfig ${file}`);
    const text = kubeconfigAfter(phase, kubeconfig, folder);
    await replaceKubeconfig(resolve(folder, file), text, backupOf(file));
  }
}
