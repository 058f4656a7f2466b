import { formatDuration } from '@belay/core';
import type { Scope } from '@belay/expressions';
import type { RetryStrategy } from '../../spec/schema.ts';
import { isFailure, type NodeStatus } from '../../status/types.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { NewNode, NodeOutcome } from '../nodes/node-tree.ts';
import type { RunState } from '../run-state.ts';
import { enterTemplate, withStored } from '../scope/inputs.ts';
import { attemptVariables, retryVariables } from '../scope/retries.ts';
import { attempt } from './attempt.ts';
import { errorOutcome, type Call, type CallResult } from './call.ts';
import { pauseAfter, policyRetries, retryRules, type RetryRules } from './retry-rules.ts';

/** A Retry node, and under it the attempts `name(0)`, `name(1)` and so on. */
export function* retry(run: RunState, call: Call, strategy: RetryStrategy): Routine<CallResult> {
  const { nodes } = run;
  let fields: NewNode;
  let rules: RetryRules;
  let scope: Scope;
  try {
    const entered = enterTemplate(run, call);
    fields = { type: 'Retry', ...entered.fields };
    scope = entered.scope;
    rules = retryRules(strategy, scope);
  } catch (error) {
    // This cannot be a Retry node, because the successors of one are children of its last attempt, and there is none.
    const unresolved = nodes.ensure(call, { type: 'Skipped', ...call.origin });
    return nodes.finish(unresolved, errorOutcome(error));
  }

  const avoidNodes: string[] = [];
  // The Retry node appears with its first attempt, so it too waits for a permit.
  const attemptCall = (number: number, previous?: NodeStatus): Call => {
    const variables = attemptVariables(nodes, call.name, number);
    if (previous?.hostNodeName && strategy.affinity?.nodeAntiAffinity) avoidNodes.push(previous.hostNodeName);
    return {
      ...call,
      avoidNodes: [...new Set(avoidNodes)],
      isBlocked: number === 0 ? call.isBlocked : undefined,
      // What came from a ConfigMap is on the Retry node, and is not read again after a restart.
      arguments: withStored(call, nodes.named(call.name)),
      name: `${call.name}(${number})`,
      after: () => [nodes.ensure(call, fields)],
      flag: { retried: true },
      locals: (name) => variables(name) ?? call.locals(name),
    };
  };
  // `argo resubmit --memoized` makes every failed attempt Pending again, and only the last is to be run.
  for (let number = 0; nodes.named(`${call.name}(${number + 1})`) !== undefined; number++) {
    const earlier = nodes.named(`${call.name}(${number})`);
    if (earlier !== undefined)
      nodes.finish(earlier, { phase: 'Failed', message: 'superseded by a later attempt' });
  }
  const first = yield* attempt(run, attemptCall(0));
  const node = nodes.named(call.name);
  if (node === undefined) return undefined;
  if (first === undefined)
    return nodes.finish(node, { phase: 'Failed', message: call.cancelScope.cancellation?.message });

  const deadline = nodes.timeOf(first, 'startedAt') + rules.maxDuration;
  const outcome = yield* call.cancelScope.withDeadline(
    { at: deadline, message: 'Max duration limit exceeded' },
    function* (cancelScope): Routine<NodeOutcome> {
      for (let last = first, number = 1; ; number++) {
        const { phase, outputs } = last;
        const next = { ...attemptCall(number, last), cancelScope };
        if (nodes.named(next.name) === undefined) {
          if (!isFailure(phase)) return { phase, outputs };
          if (cancelScope.cancellation) return { phase, outputs, message: cancelScope.cancellation.message };
          // In a dry run, another attempt would only fail in the same way.
          if (run.assumptions || !policyRetries(rules.policy, last))
            return { phase, outputs, message: last.message };
          if (number > rules.limit) return { phase, outputs, message: 'No more retries left' };
          const stopped =
            strategy.expression &&
            stoppedByExpression(strategy.expression, scope.with(retryVariables(nodes, number - 1, last)));
          if (stopped) return { phase, outputs, ...stopped };
          const pause = pauseAfter(number, rules);
          const due = nodes.timeOf(last, 'finishedAt') + pause;
          if (due > deadline) return { phase, outputs, message: 'Backoff would exceed max duration limit' };
          nodes.setMessage(node, `Backoff for ${formatDuration(pause)}`);
          yield* cancelScope.sleepUntil(due);
          nodes.setMessage(node, undefined);
        }
        const ended = yield* attempt(run, next);
        if (ended === undefined) return { phase, outputs, message: cancelScope.cancellation?.message };
        last = ended;
      }
    },
  );
  return nodes.finish(node, outcome);
}

function stoppedByExpression(expression: string, scope: Scope): Partial<NodeOutcome> | undefined {
  try {
    return scope.holds(scope.fill(expression))
      ? undefined
      : { message: 'retryStrategy.expression evaluated to false' };
  } catch (error) {
    return errorOutcome(error);
  }
}
