import { textAt } from '@belay/core';
import { HelmCluster } from '@belay/helm-recovery';
import { hasStatus, type Access, type KubeClient } from '@belay/kube';

/** One Kubernetes identity's connections, discovery and watches. Callers share none of these. */
export class Caller {
  readonly helm: HelmCluster;
  readonly client: KubeClient;
  /** Streams count as requests too. */
  openRequests = 0;
  openStreams = 0;
  /** Whether Kubernetes has accepted the caller's credentials. */
  isVerified = false;

  constructor(access: Access) {
    this.helm = HelmCluster.over(access);
    this.client = this.helm.client;
  }

  /** Undefined before Kubernetes 1.28, which has no SelfSubjectReview. */
  async username(signal: AbortSignal): Promise<string | undefined> {
    const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    try {
      const review = await this.client.request({ method: 'POST', path, body, signal });
      return textAt(review, 'status', 'userInfo', 'username');
    } catch (error) {
      if (hasStatus(error, 403, 404)) return undefined;
      throw error;
    }
  }
}
