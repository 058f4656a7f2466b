import { textAt } from '@belay/core';
import { HelmCluster } from '@belay/helm-recovery';
import { hasStatus, type Access, type KubeClient } from '@belay/kube';

/** One identity's connections, discovery and watches. Nothing of it is shared with another. */
export class Caller {
  readonly helm: HelmCluster;
  readonly client: KubeClient;
  /** Requests in progress, streams included. */
  requests = 0;
  streams = 0;
  /** Whether Kubernetes has accepted its credentials. */
  isKnown = false;

  constructor(access: Access) {
    this.helm = HelmCluster.over(access);
    this.client = this.helm.client;
  }

  /** Who Kubernetes takes it for. Undefined on a server before 1.28, which does not say. */
  async username(signal: AbortSignal): Promise<string | undefined> {
    const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    try {
      return textAt(
        await this.client.request({ method: 'POST', path, body, signal }),
        'status',
        'userInfo',
        'username',
      );
    } catch (error) {
      if (hasStatus(error, 403, 404)) return undefined;
      throw error;
    }
  }
}
