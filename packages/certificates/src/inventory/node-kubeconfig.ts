import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Access } from '@belay/kube';
import { adminAuthorities } from '../files/admin-kubeconfig.ts';
import { clusterAuthorities, readKubeconfigFile } from '../files/kubeconfig-file.ts';
import type { Pki } from '../schema/schema.ts';

/**
 * The `admin.conf` of the plan's first control-plane node that has one, unless `access` is to that cluster already.
 * `access` is undefined where there is no default kubeconfig, as for root on a node.
 */
export async function nodeKubeconfig(
  plan: Pki,
  planFile: string,
  access: Access | undefined,
): Promise<string | undefined> {
  const path = plan.controlPlaneNodes
    ?.map(({ folder }) => resolve(dirname(planFile), folder, 'admin.conf'))
    .find((found) => existsSync(found));
  const kubeconfig = path === undefined ? undefined : await readKubeconfigFile(path, '.');
  const isSameCluster =
    kubeconfig && access && clusterAuthorities(kubeconfig, adminAuthorities(access)).length > 0;
  return isSameCluster ? undefined : path;
}
