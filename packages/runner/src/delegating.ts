import { setImmediate as nextTurn } from 'node:timers/promises';
import { sleep, Slots, textAt } from '@belay/core';
import type { ServiceAccounts } from '@belay/kube';
import { Lane } from '@belay/resource-step';
import { runInProcess, type Task } from './in-process.ts';
import { runContainerStep } from './pods/container-step.ts';
import { runInExecutor } from './pods/executor-step.ts';
import type { PodHost } from './pods/settings.ts';
import { StepPod } from './pods/step-pod.ts';
import type { Performer, Start, StepResult, Supervision } from './run.ts';

export interface PodOfStep {
  readonly name: string;
  readonly mark: string;
  readonly executor: boolean;
}

export interface DelegatingOptions extends Omit<PodHost, 'stored'> {
  /** Without them, every step gets a pod. */
  readonly accounts: ServiceAccounts | undefined;
  readonly onSecret: (value: string) => void;
  /** Told of each step that has a pod, before that is made. */
  readonly onPod: (node: string, pod: PodOfStep) => void;
}

/** Of one workflow. Past this, its steps queue here and not in front of other workflows' requests. */
const actingAtOnce = 32;
/** A step that is silent for this long is waiting for something, and makes room. */
const longestTurn = 10_000;
const noticeableDelay = 25;

/** For a stored workflow: each step gets its service account's rights and never the client's, in a pod or here. */
export function delegating(options: DelegatingOptions): Performer {
  const { accounts, workflow, onPod, onWarning, onSecret } = options;
  const { name = '', namespace = '', uid = '' } = workflow.metadata;
  const slots = new Slots(actingAtOnce);
  const identity = { name, namespace, uid, stored: true };
  const lane = new Lane();

  const inPod = async (start: Start, supervision: Supervision): Promise<StepResult> => {
    const { step, node } = start;
    const host = { ...options, stored: true };
    const pod = await StepPod.of(host, start, supervision);
    onPod(node, { name: pod.target.name, mark: start.mark, executor: !('container' in step) });
    const run = { host, pod, start, supervision };
    return pod.stoppedOnCancel(
      'container' in step ? runContainerStep({ ...run, step }) : runInExecutor({ ...run, step }),
    );
  };

  let turn = Promise.resolve();
  const here = async (
    task: Task,
    supervision: Supervision,
    client: PodHost['client'],
  ): Promise<StepResult> => {
    const mine = turn;
    turn = mine.then(giveWay);
    await mine;
    supervision.signal.throwIfAborted();
    return runInProcess(task, supervision, { client, lane, workflow: identity, onWarning, onSecret });
  };

  const place: Performer = async (start, supervision) => {
    const { step, pod, resumed } = start;
    if ('container' in step || usesNetwork(step) || pod.needed || accounts === undefined)
      return inPod(start, supervision);
    const account = { namespace, name: textAt(pod.spec, 'serviceAccountName') || 'default' };
    return accounts.as(account, supervision.detached, (client) =>
      client
        ? here(
            { node: start.node, mark: start.mark, step, acted: resumed === 'Running' },
            supervision,
            client,
          )
        : inPod(start, supervision),
    );
  };

  return async (start, supervision) => {
    // Even a cancelled step has to take its turn and find out where it runs, in case it has a pod to stop.
    const release = atLatest(longestTurn, await slots.take(supervision.detached));
    const waiting: Supervision = {
      signal: supervision.signal,
      detached: supervision.detached,
      onRunning(where, ip) {
        release();
        supervision.onRunning(where, ip);
      },
      onProgress(message) {
        release();
        supervision.onProgress(message);
      },
    };
    return place(start, waiting).finally(release);
  };
}

/** The way to call `release` now, which is otherwise done after the delay. */
function atLatest(delay: number, release: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  const now = (): void => {
    clearTimeout(timer);
    timer = undefined;
    release();
  };
  timer = setTimeout(now, delay).unref();
  return now;
}

/** What reaches beyond the API server must do so from the step's own place in the network, not the controller's. */
function usesNetwork(step: Task['step']): boolean {
  return 'helm' in step || 'http' in step || ('undo' in step ? step.undo : step).manifestFrom !== undefined;
}

/** Reading a large manifest holds up every workflow, so the others get as long again before the next is read. */
async function giveWay(): Promise<void> {
  const startedAt = performance.now();
  await nextTurn();
  const held = performance.now() - startedAt;
  if (held > noticeableDelay) await sleep(held);
}
