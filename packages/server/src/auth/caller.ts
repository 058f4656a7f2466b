import { textAt } from '@belay/core';
import { HelmCluster } from '@belay/helm-recovery';
import { hasStatus, type Access, type CallOptions, type KubeClient } from '@belay/kube';

/** Who makes a request. The fields are those of Argo's user info. A token has only a subject, and perhaps an account. */
export interface Identity {
  readonly subject: string;
  readonly issuer?: string | undefined;
  readonly name?: string | undefined;
  readonly email?: string | undefined;
  readonly emailVerified?: boolean | undefined;
  readonly preferredUsername?: string | undefined;
  readonly groups?: readonly string[] | undefined;
  readonly serviceAccountNamespace?: string | undefined;
  readonly serviceAccountName?: string | undefined;
}

export function nameOf({ email, preferredUsername, subject }: Identity): string {
  return email || preferredUsername || subject;
}

/** One identity's connections, discovery and watches. Callers share none of these. */
export class Caller {
  readonly helm: HelmCluster;
  readonly client: KubeClient;
  /** Streams count as requests too. */
  openRequests = 0;
  openStreams = 0;
  /** Whether Kubernetes has accepted the caller's credentials. */
  isVerified = false;
  readonly #person: Identity | undefined;

  /** `person` is the user of single sign-on on whose behalf `access` is used. */
  constructor(access: Access, person?: Identity) {
    this.helm = HelmCluster.over(access);
    this.client = this.helm.client;
    this.#person = person;
  }

  /** The name to record: a person's email address, user name or subject, or the user that Kubernetes names for a token. */
  async username(signal: AbortSignal): Promise<string | undefined> {
    const identity = await this.identity(signal);
    return identity && nameOf(identity);
  }

  /** The person who signed in, or else the user that Kubernetes names, so that a bad token throws 401. */
  async identity(signal: AbortSignal): Promise<Identity | undefined> {
    return this.#person ?? kubernetesUserOf(this.client, { signal });
  }
}

/** Undefined before Kubernetes 1.28, which has no SelfSubjectReview. */
export async function kubernetesUserOf(
  client: KubeClient,
  options: CallOptions,
): Promise<Identity | undefined> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  try {
    const review = await client.request({ ...options, method: 'POST', path, body });
    const subject = textAt(review, 'status', 'userInfo', 'username') ?? '';
    const [, serviceAccountNamespace, serviceAccountName] =
      /^system:serviceaccount:(.+):(.+)$/.exec(subject) ?? [];
    return { subject, serviceAccountNamespace, serviceAccountName };
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}
