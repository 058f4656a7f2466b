import { metadataOf, pairsAt, type JsonObject } from '@belay/core';

export interface CertificateManager {
  readonly name: string;
  /** Whether it renews the certificate by itself, and would undo a rotation. */
  readonly renews: boolean;
}

/** Each is recognised by a label, an annotation or a field manager, written as `key=value`. */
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

export function managerOf(object: JsonObject): CertificateManager | undefined {
  const { labels = {}, annotations = {}, managedFields = [], ownerReferences } = metadataOf(object);
  const hints = [
    ...pairsAt(labels),
    ...pairsAt(annotations),
    ...managedFields.map(({ manager }) => `manager=${manager}`),
  ];
  const renewer = renewers.find(([pattern]) => hints.some((hint) => pattern.test(hint)))?.[1];
  if (renewer !== undefined) return { name: renewer, renews: true };
  const release = ['namespace', 'name'].map((part) => annotations[`meta.helm.sh/release-${part}`]);
  if (release[1]) return { name: `Helm release ${release.join('/')}`, renews: false };
  const [owner] = ownerReferences ?? [];
  const name = owner ? `${owner.kind} ${owner.name}` : labels['app.kubernetes.io/managed-by'];
  return name === undefined ? undefined : { name, renews: false };
}

const providers: readonly { name: string; domain: string; build?: string }[] = [
  { name: 'Amazon EKS', domain: '.eks.amazonaws.com', build: '-eks-' },
  { name: 'Google GKE', domain: '.gke.goog', build: '-gke.' },
  { name: 'Azure AKS', domain: '.azmk8s.io' },
  { name: 'DigitalOcean', domain: '.k8s.ondigitalocean.com' },
];

/** The cloud provider that runs the control plane, judged by its address and version. */
export function providerOf(server: string, gitVersion = ''): string | undefined {
  return providers.find(
    ({ domain, build }) => server.includes(domain) || (build && gitVersion.includes(build)),
  )?.name;
}
