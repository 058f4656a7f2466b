import { formatDuration } from '@belay/core';
import { variablesFrom, type Scope, type Variables } from '@belay/expressions';
import type { RetryStrategy } from '../spec/schema.ts';
import { isFailure, type NodeStatus } from '../status.ts';
import { attempt } from './attempt.ts';
import { errorOutcome, type Call, type Ended, type Run } from './call.ts';
import { enterTemplate, withStored } from './inputs.ts';
import type { NewNode, Outcome } from './node-tree.ts';
import { pauseAfter, policyRetries, retryRules, type RetryRules } from './retry-rules.ts';
import type { Routine } from './scheduler.ts';

const tooLong = 'Max duration limit exceeded';

/** A Retry node, and under it the attempts `name(0)`, `name(1)` and so on. */
export function* retry(run: Run, call: Call, strategy: RetryStrategy): Routine<Ended> {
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
    // Not a Retry node: what follows one hangs under its last attempt, and there is none.
    const unresolved = nodes.ensure(call, { type: 'Skipped', ...call.origin });
    return nodes.finish(unresolved, errorOutcome(error));
  }

  const avoid: string[] = [];
  // The Retry node appears with its first attempt, so it too waits for a slot.
  const attemptCall = (number: number, previous?: NodeStatus): Call => {
    const variables = retryVariables(run, number, previous);
    if (previous?.hostNodeName && strategy.affinity?.nodeAntiAffinity) avoid.push(previous.hostNodeName);
    return {
      ...call,
      avoid: [...new Set(avoid)],
      isBarred: number === 0 ? call.isBarred : undefined,
      // What came from a ConfigMap is on the Retry node, and is not read again after a restart.
      arguments: withStored(call, nodes.named(call.name)),
      name: `${call.name}(${number})`,
      after: () => [nodes.ensure(call, fields)],
      flag: { retried: true },
      locals: (name) => (name === 'node.name' ? call.name : (variables(name) ?? call.locals(name))),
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
  if (first === undefined) return nodes.finish(node, { phase: 'Failed', message: call.region.halted });

  const deadline = nodes.timeOf(first, 'startedAt') + rules.maxDuration;
  const outcome = yield* call.region.until(
    { at: deadline, reason: tooLong },
    function* (region): Routine<Outcome> {
      for (let last = first, number = 1; ; number++) {
        const { phase, outputs } = last;
        const next = { ...attemptCall(number, last), region };
        if (nodes.named(next.name) === undefined) {
          if (!isFailure(phase)) return { phase, outputs };
          if (region.halted !== undefined) return { phase, outputs, message: region.halted };
          if (!policyRetries(rules.policy, last)) return { phase, outputs, message: last.message };
          if (number > rules.limit) return { phase, outputs, message: 'No more retries left' };
          const refusal =
            strategy.expression &&
            refusalBy(strategy.expression, scope.with(retryVariables(run, number - 1, last)));
          if (refusal) return { phase, outputs, ...refusal };
          const pause = pauseAfter(number, rules);
          const due = nodes.timeOf(last, 'finishedAt') + pause;
          if (due > deadline) return { phase, outputs, message: 'Backoff would exceed max duration limit' };
          nodes.say(node, `Backoff for ${formatDuration(pause)}`);
          yield* region.sleepUntil(due);
          nodes.say(node, undefined);
        }
        const ended = yield* attempt(run, next);
        if (ended === undefined) return { phase, outputs, message: region.halted };
        last = ended;
      }
    },
  );
  return nodes.finish(node, outcome);
}

function refusalBy(expression: string, scope: Scope): Partial<Outcome> | undefined {
  try {
    return scope.holds(scope.fill(expression))
      ? undefined
      : { message: 'retryStrategy.expression evaluated to false' };
  } catch (error) {
    return errorOutcome(error);
  }
}

function retryVariables({ nodes }: Run, number: number, previous: NodeStatus | undefined): Variables {
  const took = previous ? nodes.timeOf(previous, 'finishedAt') - nodes.timeOf(previous, 'startedAt') : 0;
  return variablesFrom([
    ['retries', String(number)],
    ['lastRetry.exitCode', previous ? (previous.outputs?.exitCode ?? '-1') : '0'],
    ['lastRetry.status', previous?.phase ?? ''],
    ['lastRetry.message', previous?.message ?? ''],
    ['lastRetry.duration', String(Math.floor(took / 1000))],
  ]);
}
