import { textAt } from '@belay/core';
import type { ServiceAccounts } from '@belay/kube';
import { runInPod, takeUpInheritedPod, type PodEnvironment, type PodOfStep } from '@belay/pods';
import { Lane } from '@belay/resource-step';
import {
  outcomeUnknown,
  type NodeStatus,
  type Start,
  type StepContext,
  type StepResult,
} from '@belay/workflow';
import type { Admission, StepRunner } from '../loop/runtime.ts';
import { isRepeatable, reachesOtherHosts } from '../steps/executors.ts';
import { podValidators } from '../steps/validators.ts';
import { runInProcess } from './in-process.ts';
import { identityOf, type StepPlacement } from './placement.ts';
import { StepThrottle } from './step-throttle.ts';

const noToken = 'the controller cannot use a token of its service account';

export interface AsServiceAccountOptions {
  /** Without them, every step gets a pod. */
  readonly accounts: ServiceAccounts | undefined;
  readonly admission: Admission;
  /** Is told of each step that had a pod, once the step's result is stored. */
  readonly onPodStepStored: (node: NodeStatus, pod: PodOfStep) => void;
}

/** For the controller: each step has its service account's rights and never the controller's, in a pod or in this process. */
export function asServiceAccount(options: AsServiceAccountOptions): StepPlacement {
  return {
    stored: true,
    validators: podValidators,
    runnerFor: (podEnv, onSecret) => runnerFor(options, podEnv, onSecret),
  };
}

function runnerFor(
  { accounts, admission, onPodStepStored }: AsServiceAccountOptions,
  podEnv: PodEnvironment,
  onSecret: (value: string) => void,
): StepRunner {
  // In its own lane, one workflow's slow CEL or jq cannot block another's.
  const environment = {
    workflow: identityOf(podEnv),
    lane: new Lane(),
    onWarning: podEnv.onWarning,
    onSecret,
  };
  const throttle = new StepThrottle();

  const inPod: StepRunner = async (start, context) => {
    await admission.turn();
    return runInPod(podEnv, start, context, {
      isRepeatable: start.step.kind !== 'container' && isRepeatable(start.step),
      onPod: (pod) => context.afterStored((node) => onPodStepStored(node, pod)),
    });
  };

  /** A pod makes a resource step much slower, so its node says why it had one. */
  const inPodBecause = async (reason: string, start: Start, context: StepContext): Promise<StepResult> => {
    const result = await inPod(start, context);
    return result.phase === 'Succeeded' && !result.message
      ? { ...result, message: `ran in a pod, because ${reason}` }
      : result;
  };

  const place: StepRunner = async (start, context) => {
    const { step, pod } = start;
    if (start.isInherited) {
      const result = await takeUpInheritedPod(podEnv, start, context);
      if (result !== undefined) return result;
      // Only Argo's agent has an HTTP step Running, and it does so while the request is in flight.
      if (step.kind === 'http' && start.resumed === 'Running' && !isRepeatable(step))
        return outcomeUnknown('the controller that began the step was replaced');
    }
    if (step.kind === 'container' || reachesOtherHosts(step) || accounts === undefined)
      return inPod(start, context);
    if (pod.requiredBecause !== undefined) return inPodBecause(pod.requiredBecause, start, context);
    const account = {
      namespace: environment.workflow.namespace,
      name: textAt(pod.spec, 'serviceAccountName') || 'default',
    };
    return accounts.as(account, context.detached, async (client) => {
      if (client === undefined) return inPodBecause(noToken, start, context);
      await admission.turn();
      context.signal.throwIfAborted();
      return runInProcess({ ...start, step }, context, { ...environment, client });
    });
  };

  return (start, context) => throttle.run(context, (throttled) => place(start, throttled));
}
