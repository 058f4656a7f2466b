// Counts of requests, from the API server's own metrics.
import type { KubeClient } from '@belay/kube';

async function sumOf(client: KubeClient, series: RegExp): Promise<number> {
  const metrics = await client.request({ path: '/metrics', accept: 'text/plain' });
  const lines = typeof metrics === 'string' ? metrics.split('\n') : [];
  return lines
    .filter((line) => series.test(line))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** Writes to every kind that a workflow may touch. */
export function writesSoFar(client: KubeClient): Promise<number> {
  return sumOf(
    client,
    /^apiserver_request_total\{.*resource="(configmaps|workflows|workflowtaskresults|events|pods|serviceaccounts)".*verb="(POST|PUT|PATCH|APPLY|DELETE)"/,
  );
}

export function readsSoFar(client: KubeClient): Promise<number> {
  return sumOf(client, /^apiserver_request_total\{.*resource="(configmaps|workflows)".*verb="(GET|LIST)"/);
}

export function workflowLists(client: KubeClient): Promise<number> {
  return sumOf(client, /^apiserver_request_total\{.*resource="workflows".*verb="LIST"/);
}

export function configMapWatches(client: KubeClient): Promise<number> {
  return sumOf(client, /^apiserver_longrunning_requests\{.*resource="configmaps".*verb="WATCH"/);
}
