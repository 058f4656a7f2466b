import { listAt, objectAt, pairsAt, textAt, type JsonObject } from '@belay/core';

export interface Manager {
  readonly name: string;
  /** Whether it renews the certificate by itself, and would undo a rotation. */
  readonly renews: boolean;
}

/** By a label, an annotation or a field manager, as `key=value`. */
const renewers: readonly (readonly [RegExp, string])[] = [
  [
    /^(cert-manager\.io|certmanager\.k8s\.io)\/(certificate-name|issuer-name|inject-)|^manager=cert-manager/,
    'cert-manager',
  ],
  [/^eks\.amazonaws\.com\/|^manager=eks$/, 'Amazon EKS'],
  [/^(components|networking)\.gke\.io\//, 'Google GKE'],
  [/^kubernetes\.azure\.com\/managedby=/, 'Azure AKS'],
  [/^addonmanager\.kubernetes\.io\/mode=/, "the cloud provider's add-on manager"],
  [/^service\.(alpha|beta)\.openshift\.io\//, 'OpenShift'],
];

export function managerOf(object: JsonObject): Manager | undefined {
  const marks = [
    ...['labels', 'annotations'].flatMap((field) => pairsAt(object, 'metadata', field)),
    ...listAt(object, 'metadata', 'managedFields').map((entry) => `manager=${textAt(entry, 'manager')}`),
  ];
  const renewer = renewers.find(([pattern]) => marks.some((mark) => pattern.test(mark)))?.[1];
  if (renewer !== undefined) return { name: renewer, renews: true };
  const release = ['namespace', 'name'].map((part) =>
    textAt(object, 'metadata', 'annotations', `meta.helm.sh/release-${part}`),
  );
  const owner = objectAt(object, 'metadata', 'ownerReferences', 0);
  const name = release[1]
    ? `Helm release ${release.join('/')}`
    : owner
      ? `${textAt(owner, 'kind')} ${textAt(owner, 'name')}`
      : textAt(object, 'metadata', 'labels', 'app.kubernetes.io/managed-by');
  return name === undefined ? undefined : { name, renews: false };
}

const providers: readonly { name: string; domain: string; build?: string }[] = [
  { name: 'Amazon EKS', domain: '.eks.amazonaws.com', build: '-eks-' },
  { name: 'Google GKE', domain: '.gke.goog', build: '-gke.' },
  { name: 'Azure AKS', domain: '.azmk8s.io' },
  { name: 'DigitalOcean', domain: '.k8s.ondigitalocean.com' },
];

/** Who runs the control plane, by its address and version. */
export function providerOf(server: string, gitVersion = ''): string | undefined {
  return providers.find(
    ({ domain, build }) => server.includes(domain) || (build && gitVersion.includes(build)),
  )?.name;
}
