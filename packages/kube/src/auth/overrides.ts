import type { ClusterEntry, UserEntry } from './kubeconfig-file.ts';

/** Settings that override the kubeconfig's, as kubectl's and Helm's flags do. An empty one is not set. */
export interface Overrides {
  readonly server?: string | undefined;
  readonly caFile?: string | undefined;
  readonly insecure?: boolean | undefined;
  readonly serverName?: string | undefined;
  readonly token?: string | undefined;
  readonly asUser?: string | undefined;
  readonly asGroups?: readonly string[] | undefined;
}

/** An override of the CA or of `insecure` replaces all TLS trust settings. A new server drops `tls-server-name`. */
export function overrideCluster(cluster: ClusterEntry, overrides: Overrides): ClusterEntry {
  const { server, caFile, insecure, serverName } = overrides;
  const trust = {
    'certificate-authority': caFile,
    'certificate-authority-data': undefined,
    'insecure-skip-tls-verify': insecure,
  };
  return {
    ...cluster,
    ...(server && { server }),
    ...((caFile || insecure) && trust),
    ...((server || serverName) && { 'tls-server-name': serverName }),
  };
}

export function overrideUser(user: UserEntry, { token, asUser, asGroups = [] }: Overrides): UserEntry {
  return {
    ...user,
    ...(token && { token }),
    ...(asUser && { as: asUser }),
    ...(asGroups.length > 0 && { 'as-groups': [...asGroups] }),
  };
}
