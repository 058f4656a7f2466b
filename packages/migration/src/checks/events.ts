import type { KubeObject } from '@belay/core';
import type { Finding } from '../finding.ts';

/** Only a Secret says whether a namespace takes signed webhooks, and the check reads none. */
export function checkEventBindings(bindings: readonly KubeObject[]): Finding[] {
  return [...new Set(bindings.map(({ metadata }) => metadata.namespace))].map((namespace) => ({
    severity: 'warning',
    topic: 'event',
    object: `Namespace ${namespace}`,
    message:
      "it has WorkflowEventBindings, and the chart's values let Belay's API take no signed webhook there",
    remedy: 'If it has the Secret argo-workflows-webhook-clients, add it to server.webhookNamespaces.',
  }));
}
