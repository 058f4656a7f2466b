// Holds a finished run to what its test expects.
import {
  BelayError,
  didYouMean,
  entriesOf,
  formatDuration,
  formatPath,
  isJsonObject,
  type FieldPath,
  type JsonObject,
} from '@belay/core';
import type { Workflow } from '../spec/schema.ts';
import { hooksOf, membersOf, templatesOf } from '../spec/template-library.ts';
import { isFailure, isStep, type OutputValue, type WorkflowStatus } from '../status/types.ts';
import { differences } from './differences.ts';
import { listed, type Failure } from './failure.ts';
import type { NodeRecord } from './node-records.ts';
import { durationOf } from './read-suite.ts';
import { renderedOf } from './rendered.ts';
import { renderedFieldNames, type StepExpectation, type Test } from './schema.ts';
import { describeSelector, formatStepPath, matcherOf, parsePath } from './step-path.ts';
import { suggestionFor } from './stubs.ts';

/** A step, a task or a hook, with all of its attempts. `node` is the one whose result counts. */
export interface RunStep extends NodeRecord {
  readonly attempts: readonly NodeRecord[];
}

export interface FinishedRun {
  readonly workflow: Workflow;
  readonly status: WorkflowStatus;
  readonly steps: readonly RunStep[];
}

export function stepsOf(records: readonly NodeRecord[]): RunStep[] {
  const steps = new Map<string, RunStep & { attempts: NodeRecord[] }>();
  for (const record of records) {
    const { type, nodeFlag } = record.node;
    const key = record.isRoot ? '' : record.name;
    const known = steps.get(key);
    const attempts = known?.attempts ?? [];
    if (type !== 'Retry' && type !== 'Skipped') attempts.push(record);
    if (known === undefined || !nodeFlag?.retried) steps.set(key, { ...record, attempts });
  }
  // A step that has the entrypoint's name is the one that the name stands for.
  const root = steps.get('');
  if (root && !isWork(root) && steps.has(root.name)) steps.delete('');
  return [...steps.values()];
}

/** Whether it is a step that does work itself, and began to. */
export function isWork({ attempts }: RunStep): boolean {
  return attempts.some(({ node, step }) => (isStep(node) ? step !== undefined : node.type === 'Suspend'));
}

export function unmetExpectations({ expect = {} }: Test, run: FinishedRun, test: FieldPath): Failure[] {
  const { status, steps } = run;
  const { phase = 'Succeeded', duration, outputs, ran, notRan = [] } = expect;
  const at = [...test, 'expect'];
  const failures: Failure[] = [];
  if (status.phase !== phase) {
    const causes = steps
      .filter(
        ({ node, attempts }) =>
          isFailure(node.phase) && !['Steps', 'DAG'].includes(attempts[0]?.node.type ?? ''),
      )
      .map(({ name, node, attempts }) => `${name}: ${(attempts.at(-1)?.node ?? node).message ?? node.phase}`);
    const why = status.phase === 'Succeeded' ? '' : listed(causes, '; ') || status.message;
    const message = `the workflow: phase: expected ${phase}, but found ${status.phase}${why ? ` (${why})` : ''}`;
    failures.push({ path: [...at, 'phase'], message });
  }
  const took = Date.parse(status.finishedAt ?? '') - Date.parse(status.startedAt ?? '');
  if (duration !== undefined && Math.floor(durationOf(duration) / 1000) * 1000 !== took) {
    const message = `the workflow: duration: expected ${duration}, but found ${exactDuration(took)}`;
    failures.push({ path: [...at, 'duration'], message });
  }
  return [
    ...failures,
    ...unmetMessage('the workflow', expect.message, [status.message], at),
    ...unmetFields('the workflow', { outputs }, { outputs: valuesOf(status.outputs?.parameters) }, at),
    ...(ran ? unmetRan(ran, steps, [...at, 'ran']) : []),
    ...notRan.flatMap((step, index) => unmetNotRan(step, run, [...at, 'notRan', index])),
    ...(expect.steps ?? []).flatMap((each, index) => unmetOfStep(each, steps, [...at, 'steps', index])),
  ];
}

/** `formatDuration` rounds the seconds of an hour or more away. */
function exactDuration(milliseconds: number): string {
  const rest = milliseconds % 3_600_000;
  const parts = [milliseconds - rest, rest].filter((part) => part > 0);
  return parts.map(formatDuration).join('') || '0s';
}

function valuesOf(parameters: readonly OutputValue[] = []): JsonObject {
  return Object.fromEntries(parameters.map(({ name, value }) => [name, value]));
}

function unmetFields(subject: string, expected: JsonObject, actual: JsonObject, at: FieldPath): Failure[] {
  return differences(expected, actual).map(({ path, message }) => ({
    path: [...at, ...path],
    message: `${subject}: ${formatPath(path)}: ${message}`,
  }));
}

function unmetMessage(
  subject: string,
  expected: string | undefined,
  messages: readonly (string | undefined)[],
  at: FieldPath,
): Failure[] {
  if (expected === undefined || messages.some((message) => message?.includes(expected))) return [];
  const found = [...new Set(messages)].flatMap((text) => (text ? JSON.stringify(text) : [])).join(' and ');
  const message = `${subject}: message: expected it to hold ${JSON.stringify(expected)}, but found ${found || 'none'}`;
  return [{ path: [...at, 'message'], message }];
}

export function namesOf(steps: readonly RunStep[]): string {
  return listed(steps.map(({ name }) => name));
}

function unmetRan(names: readonly string[], steps: readonly RunStep[], at: FieldPath): Failure[] {
  const ran = steps.filter(({ attempts }) => attempts.length > 0);
  const unlisted = new Set(ran.filter(isWork));
  const failures = names.flatMap((step, index): Failure[] => {
    const found = ran.filter(matcherOf({ step }));
    // A template of steps stands for all that ran inside it.
    for (const outer of found)
      if (isWork(outer)) unlisted.delete(outer);
      else for (const inner of unlisted) if (inner.name.startsWith(`${outer.name}/`)) unlisted.delete(inner);
    if (found.length > 0) return [];
    return [
      {
        path: [...at, index],
        message: `${step} did not run. ${suggestionFor({ step }, steps) ?? ''}`.trim(),
      },
    ];
  });
  if (unlisted.size > 0) failures.push({ path: at, message: `these ran too: ${namesOf([...unlisted])}` });
  return failures;
}

/** A step that was never reached has no node, so its name is looked for in the templates. */
function unmetNotRan(step: string, { workflow, status, steps }: FinishedRun, path: FieldPath): Failure[] {
  const matched = steps.filter(matcherOf({ step }));
  const ran = matched.filter(({ attempts }) => attempts.length > 0);
  if (ran.length > 0) return [{ path, message: `${namesOf(ran)} ran` }];
  if (matched.length > 0) return [];
  const mistake = misnaming(step, steps);
  if (mistake) return [{ path, message: mistake }];
  const { spec, imported } = workflow;
  const members = templatesOf({ spec, imported: { ...imported, ...status.storedTemplates } }).flatMap(
    membersOf,
  );
  const hooks = [spec, ...members].flatMap((owner) => Object.keys(hooksOf(owner)));
  const known = [
    ...members.map(({ name }) => name),
    ...hooks.flatMap((hook) => (hook === 'exit' ? 'onExit' : ['hooks', hook])),
  ];
  const unknown = parsePath(step).find(({ name }) => !known.includes(name))?.name;
  if (unknown === undefined) return [];
  return [
    {
      path,
      message: `the workflow has no step '${unknown}'. ${didYouMean(unknown, known) ?? 'Check its name.'}`,
    },
  ];
}

/** Why a path that matches nothing was probably meant for a step that is there. */
function misnaming(step: string, steps: readonly RunStep[]): string | undefined {
  const segments = parsePath(step);
  for (const [index, { name, item }] of segments.entries()) {
    const named = steps.filter(matcherOf({ step: formatStepPath([...segments.slice(0, index), { name }]) }));
    const parts = item?.split(/[:,]/) ?? [];
    const like = named.find(({ path }) => {
      const label = path.at(-1)?.item ?? '';
      const isOther = label !== item && label.replace(/^\d+:/, '') !== item;
      return isOther && parts.length > 0 && parts.every((part) => label.split(/[:,]/).includes(part));
    });
    if (like)
      return `no item is named '${item}', but there is ${like.name}. Give its whole name, or use withInputs.`;
    const inner = segments[index + 1]?.name;
    if (inner && inner !== 'onExit' && inner !== 'hooks' && named.length > 0 && named.every(isWork))
      return `${name} has no steps inside it`;
  }
  return undefined;
}

/** Whether the selector's steps are there, and have each input that it names. */
function hasOtherInputs({ step, template, withInputs }: StepExpectation, steps: readonly RunStep[]): boolean {
  const inputs = steps
    .filter(matcherOf({ step, template }))
    .flatMap(({ node }) => node.inputs?.parameters ?? []);
  const names = Object.keys(withInputs ?? {});
  return names.length > 0 && names.every((name) => inputs.some((input) => input.name === name));
}

function unmetOfStep(expected: StepExpectation, steps: readonly RunStep[], at: FieldPath): Failure[] {
  const matched = steps.filter(matcherOf(expected));
  const subject = describeSelector(expected);
  if (matched.length === 0) {
    if (expected.count === 0 && hasOtherInputs(expected, steps)) return [];
    const hint = suggestionFor(expected, steps) ?? `The steps were: ${namesOf(steps)}.`;
    return [{ path: at, message: `nothing matches ${subject}. ${hint}` }];
  }
  const { count, phase } = expected;
  const ran = matched.filter(({ attempts }) => attempts.length > 0);
  // With a count, the rest is about those that ran. Without a count or a phase, each has to have run.
  const judged = count === undefined || (count === 0 && ran.length === 0) ? matched : ran;
  return [
    ...unmetFields(subject, { count }, { count: ran.length }, at),
    ...judged.flatMap((step) =>
      step.attempts.length === 0 && (phase ?? count) === undefined
        ? { path: at, message: `${step.name} did not run: it is ${step.node.phase} (${step.node.message})` }
        : unmetOfOne(expected, step, at),
    ),
  ];
}

function unmetOfOne(expected: StepExpectation, step: RunStep, at: FieldPath): Failure[] {
  const { phase, attempts, inputs, outputs, result, message } = expected;
  const { name, node } = step;
  const last = step.attempts.at(-1) ?? step;
  const actual = {
    phase: node.phase,
    attempts: step.attempts.length,
    inputs: inputs && valuesOf(last.node.inputs?.parameters),
    outputs: outputs && valuesOf(node.outputs?.parameters),
    result: node.outputs?.result,
  };
  return [
    ...unmetFields(name, { phase, attempts, inputs, outputs, result }, actual, at),
    ...unmetMessage(name, message, [node.message, last.node.message], at),
    ...unmetRendering(expected, name, last, at),
  ];
}

function unmetRendering(
  expected: StepExpectation,
  name: string,
  { step }: NodeRecord,
  at: FieldPath,
): Failure[] {
  const wanted = Object.fromEntries(
    entriesOf(expected).filter(([field]) => renderedFieldNames.includes(field)),
  );
  if (Object.keys(wanted).length === 0) return [];
  try {
    const actual = step ? renderedOf(step) : {};
    // A list of one stands for a manifest of one document.
    if (Array.isArray(wanted.manifest) && isJsonObject(actual.manifest)) actual.manifest = [actual.manifest];
    return unmetFields(name, wanted, actual, at);
  } catch (thrown) {
    return [{ path: at, message: `${name}: its manifest is not YAML: ${BelayError.from(thrown).message}` }];
  }
}
