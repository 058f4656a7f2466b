// The short forms in which a plan names a workload and an address.

export interface WorkloadName {
  readonly namespace: string;
  readonly kind: 'Deployment' | 'DaemonSet' | 'StatefulSet';
  readonly name: string;
}

const kinds = [
  ['Deployment', /^deploy(ments?)?(\.apps)?$/i],
  ['DaemonSet', /^(ds|daemonsets?)(\.apps)?$/i],
  ['StatefulSet', /^(sts|statefulsets?)(\.apps)?$/i],
] as const;

/** `kube-system/daemonset/kube-proxy` */
export function readWorkloadName(text: string): WorkloadName | undefined {
  const [, namespace = '', type = '', name = ''] = /^([a-z\d-]+)\/([^/]+)\/([a-z\d.-]+)$/.exec(text) ?? [];
  const kind = kinds.find(([, spellings]) => spellings.test(type))?.[0];
  return kind && { namespace, kind, name };
}

export interface ServiceAddress {
  readonly namespace: string;
  readonly service: string;
  /** A number or a name. */
  readonly port: string;
}

export type ServerAddress = { readonly host: string; readonly port: number } | ServiceAddress;

/** `203.0.113.10:6443`, `[::1]:443` or `service/platform/webhook:443` */
export function readAddress(text: string): ServerAddress | undefined {
  const [, namespace, service, servicePort] =
    /^(?:service|svc)\/([a-z\d-]+)\/([a-z\d-]+):([a-z\d-]+)$/.exec(text) ?? [];
  if (namespace && service && servicePort) return { namespace, service, port: servicePort };
  const [, bracketed, host = bracketed, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(text) ?? [];
  return host && Number(port) > 0 && Number(port) < 65_536 ? { host, port: Number(port) } : undefined;
}
