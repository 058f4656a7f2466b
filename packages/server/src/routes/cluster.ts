import { hasStatus } from '@belay/kube';
import * as z from 'zod/mini';
import { responses, text, type Routes } from './schemas.ts';

export function addClusterRoutes(routes: Routes): void {
  routes.route({
    method: 'GET',
    url: '/belay/v1/cluster',
    schema: {
      operationId: 'GetCluster',
      summary:
        'Fails at once unless Kubernetes answers and accepts the caller. Names the context, if there is one',
      response: responses(z.object({ context: text, kubeconfig: text })),
    },
    async handler({ context: { caller, client, signal } }) {
      await client.request({ path: '/version', once: true, signal }).catch((error: unknown) => {
        // To be forbidden, the caller must have been recognised.
        if (!hasStatus(error, 403)) throw error;
      });
      const { context, kubeconfig } = caller.helm.connectionFlags;
      return { context, kubeconfig };
    },
  });
}
