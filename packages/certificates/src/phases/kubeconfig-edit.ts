import { resolve } from 'node:path';
import { realPathOf } from '../files/atomic-file.ts';
import { embedEdits } from '../files/kubeconfig-fields.ts';
import { clusterAuthorities, type KubeconfigFile } from '../files/kubeconfig-file.ts';
import { withTexts } from '../files/yaml-edit.ts';
import { filesAmong } from '../inventory/locations.ts';
import { editBundleText } from '../x509/bundle.ts';
import { isSameLeaf } from '../x509/pem.ts';
import { locationsOf, type RotationPhase } from './phase.ts';

/** The text of a kubeconfig under `trustedBy` after a phase. Clusters and users of other authorities stay as they are. */
export function kubeconfigAfter(phase: RotationPhase, kubeconfig: KubeconfigFile, folder: string): string {
  const { change, trust, clients } = phase;
  // A cluster that names a bundle file which this phase writes keeps naming that file.
  const written = filesAmong(locationsOf(phase)).map((file) => realPathOf(resolve(folder, file)));
  const bundles = clusterAuthorities(kubeconfig, change ? [change.old, change.next] : []).flatMap((field) => {
    const isWritten = field.realPath !== undefined && written.includes(field.realPath);
    const pem = trust && !isWritten ? editBundleText(field.pem, trust, kubeconfig.file) : field.pem;
    return pem === field.pem ? [] : embedEdits(field, pem);
  });
  const pairs = kubeconfig.users.flatMap(({ certificate, key }) => {
    const next = clients.find(({ old }) => isSameLeaf(old, certificate.embedded))?.next;
    return next ? [...embedEdits(certificate, next.certificate), ...embedEdits(key, next.key)] : [];
  });
  return withTexts(kubeconfig.source, [...bundles, ...pairs], kubeconfig.file);
}
