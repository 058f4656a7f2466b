import { sleep, type Json, type Pod } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { variablesOf } from '../manifest/store-access.ts';
import { linesOf } from '../watch/log.ts';
import type { StepPod } from '../watch/step-pod.ts';
import { isLive } from '../watch/verdict.ts';
import { maxSealedLength, reportKeyVariable, reportPrefix, unseal } from './report.ts';

/** How long a companion gets to finish after the wrapper has died. It still has a log to archive. */
const lateReportTimeout = 120_000;
/** The kubelet may know that `main` has ended before it knows that the companion has begun. */
const maxEarlyReads = 10;

/** What a container of ours has sealed. A small value is in its termination message too, which saves a request. */
export async function readSealed(
  pod: StepPod,
  state: Pod,
  container: string,
  isCertain: boolean,
): Promise<Json | undefined> {
  const key = variablesOf(state).get(container)?.[reportKeyVariable] ?? '';
  const status = state.status?.containerStatuses?.find(({ name }) => name === container);
  const quick = unseal(status?.state?.terminated?.message ?? '', key);
  if (quick !== undefined) return quick;
  const overdue = isCertain ? undefined : AbortSignal.timeout(lateReportTimeout);
  const signal = AbortSignal.any([pod.context.signal, ...(overdue ? [overdue] : [])]);
  for (let reads = 1; ; reads++) {
    try {
      let text = '';
      for await (const line of linesOf(
        pod.client.log(pod.target, { ...pod.calls, signal, container, follow: true }),
      )) {
        if (!line.startsWith(reportPrefix)) continue;
        text += `${line}\n`;
        if (line.endsWith('.') || text.length > maxSealedLength) break;
      }
      return unseal(text, key);
    } catch (error) {
      if (overdue?.aborted || hasStatus(error, 404) || (hasStatus(error, 400) && reads === maxEarlyReads))
        return undefined;
      if (hasStatus(error, 403)) return awaitMessage(pod, { container, key, overdue }, error);
      if (!hasStatus(error, 400)) throw error;
      await sleep(500, pod.context.signal);
    }
  }
}

/** For a controller that may not read logs, as with Argo's rights. `refusal` is thrown if only the log has the value. */
async function awaitMessage(
  pod: StepPod,
  { container, key, overdue }: { container: string; key: string; overdue: AbortSignal | undefined },
  refusal: unknown,
): Promise<Json | undefined> {
  for (;;) {
    const found = await pod.find();
    const status = found?.status;
    const ended = status?.containerStatuses?.find(({ name }) => name === container)?.state?.terminated;
    const value = unseal(ended?.message ?? '', key);
    if (value === undefined && ended?.exitCode === 0) throw refusal;
    if (ended !== undefined || found === undefined || !isLive(found) || overdue?.aborted) return value;
    await sleep(500, pod.context.signal);
  }
}
