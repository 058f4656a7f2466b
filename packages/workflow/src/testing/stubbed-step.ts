// From a stub's outcome to what the runtime would have reported for the step.
import { didYouMean, numberAt } from '@belay/core';
import type { Start } from '../engine/protocol/effects.ts';
import { resultOfError, type StepResult } from '../engine/protocol/step-contract.ts';
import type { HttpStep } from '../templates/http/kind.ts';
import { judgeHttpResponse } from '../templates/http/verdict.ts';
import type { Step } from '../templates/kinds.ts';
import { awaitStates, type Timeline } from './awaited-object.ts';
import { TestAborted } from './failure.ts';
import { durationOf } from './read-suite.ts';
import { outcomeFields, type HttpResponse, type Outcome } from './schema.ts';
import type { StubbedOutcome } from './stubs.ts';

export interface StubbedStep extends StubbedOutcome {
  /** The step's path. */
  readonly name: string;
  readonly namespace: string;
  readonly now: number;
}

const commonFields = ['phase', 'message', 'takes'];
const fieldsByKind: Readonly<Record<Step['kind'] | 'suspend', readonly string[]>> = {
  container: ['outputs', 'result', 'exitCode'],
  resource: ['outputs', 'states'],
  helm: ['outputs'],
  http: ['result', 'response'],
  data: ['result'],
  suspend: ['outputs'],
  undo: [],
};

/** Throws if the stub has a field that means nothing to this kind of step. */
export function checkFields(kind: keyof typeof fieldsByKind, { outcome, at, name }: StubbedStep): void {
  const allowed = [...commonFields, ...fieldsByKind[kind]];
  for (const field in outcome)
    if (!allowed.includes(field) && outcomeFields.includes(field))
      throw new TestAborted({
        path: [...at, field],
        message: `${name} is a ${kind} step, which has no ${field}`,
      });
}

export function timelineOf(start: Start, stubbed: StubbedStep): Timeline | Promise<Timeline> {
  const { step, pod } = start;
  const { outcome, at, namespace, now } = stubbed;
  checkFields(step.kind, stubbed);
  if (step.kind === 'resource' && outcome.states)
    return awaitStates(step, outcome.states, { at: [...at, 'states'], namespace });
  if (step.kind === 'http' && !(/^https?:/i.test(step.url) && URL.canParse(step.url)))
    return {
      end: { after: 0, result: { phase: 'Error', message: 'its url is not an http or https address' } },
    };
  const after = durationOf(outcome.takes);
  const isReady = step.kind === 'container' && step.daemon && phaseOf(outcome) === 'Succeeded';
  const ready = isReady && after < Infinity ? { readyAfter: after } : {};
  // These limits are not the engine's: the kubelet and the HTTP client enforce them.
  const seconds =
    step.kind === 'http' ? step.timeoutSeconds || 30 : numberAt(pod.spec, 'activeDeadlineSeconds');
  const limit = (seconds ?? Infinity) * 1000;
  if (limit < (isReady ? Infinity : after)) {
    const result: StepResult =
      step.kind === 'http'
        ? { phase: 'Error', reason: 'TimedOut', message: `no answer within ${seconds}s` }
        : {
            phase: 'Failed',
            reason: 'DeadlineExceeded',
            message: 'Pod was active on the node longer than the specified deadline',
          };
    return { ...ready, end: { after: limit, result } };
  }
  if (isReady || after === Infinity) return ready;
  const result =
    step.kind === 'http' && outcome.response
      ? resultOfResponse(step, outcome.response, now + after)
      : resultOf(start, stubbed);
  return { end: { after, result } };
}

function resultOfResponse(http: HttpStep, response: HttpResponse, now: number): StepResult {
  const { statusCode = 200, headers = {}, body = '' } = response;
  const sent = http.headers.map(({ name, value = '' }) => [name, value] as const);
  try {
    const exchange = { sent, statusCode, headers: Object.entries(headers), body };
    return { ...judgeHttpResponse(http, exchange, now), result: body };
  } catch (thrown) {
    return resultOfError(thrown);
  }
}

function phaseOf({ phase, exitCode }: Outcome): NonNullable<Outcome['phase']> {
  return phase ?? (exitCode ? 'Failed' : 'Succeeded');
}

function resultOf({ step, pod }: Start, stubbed: StubbedStep): StepResult {
  const { outcome, at, name } = stubbed;
  const result = outcome.result && asRead(step, outcome.result);
  const phase = phaseOf(outcome);
  const needsResult = step.kind === 'data' || ('result' in step && step.result !== false);
  if (phase === 'Succeeded' && needsResult && result === undefined)
    throw new TestAborted({
      path: at,
      message: `the workflow uses the result of ${name}. Give this stub a result.`,
    });
  const hasExited = step.kind === 'container' || (step.kind === 'data' && phase === 'Succeeded');
  const exitCode = hasExited
    ? (outcome.exitCode ?? { Succeeded: 0, Failed: 1, Error: undefined }[phase])
    : undefined;
  return {
    phase,
    message: outcome.message ?? (exitCode ? `main: Error (exit code ${exitCode})` : undefined),
    outputs: outputsOf(step, stubbed),
    result,
    exitCode: exitCode?.toString(),
    artifacts: phase === 'Succeeded' ? pod.uploads.map(({ record }) => record.name) : undefined,
  };
}

/** What a container prints or writes loses its last newline, as in a cluster. */
function asRead({ kind }: Step, text: string): string {
  return kind === 'container' && text.endsWith('\n') ? text.slice(0, -1) : text;
}

/** A step that succeeds has every output that it declares, as it would in a cluster. */
function outputsOf(step: Step, { outcome, at, name }: StubbedStep): Record<string, string> {
  const { outputs: given = {} } = outcome;
  const defaults = declaredOutputs(step);
  for (const output in given)
    if (!defaults.has(output)) {
      const message = `${name} reads no output '${output}'. ${didYouMean(output, defaults.keys()) ?? 'Remove it.'}`;
      throw new TestAborted({ path: [...at, 'outputs', output], message });
    }
  if (phaseOf(outcome) !== 'Succeeded') return given;
  const outputs = [...defaults].map(([output, fallback]): [string, string] => {
    const value = Object.hasOwn(given, output) ? given[output] : fallback;
    if (value !== undefined) return [output, asRead(step, value)];
    const remedy = `Give it in this stub's outputs${step.kind === 'resource' ? ', or give the states of the object' : ''}.`;
    throw new TestAborted({ path: at, message: `${name} has the output '${output}'. ${remedy}` });
  });
  return Object.fromEntries(outputs);
}

/** Each with the value that it has unless a stub gives one. */
function declaredOutputs(step: Step): Map<string, string | undefined> {
  if (step.kind === 'helm') return new Map(Object.entries({ revision: '1', status: 'deployed' }));
  if (step.kind === 'container') return new Map(step.files.map((file) => [file.name, file.default]));
  return new Map(step.kind === 'resource' ? step.outputs.map(({ name }) => [name, undefined]) : []);
}
