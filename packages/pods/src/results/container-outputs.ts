import type { Pod } from '@belay/core';
import { maxOutputBytes, resultAnnotation, type ContainerStep, type StepResult } from '@belay/workflow';
import { wrapperFailedCode } from '../manifest/wrapper-script.ts';
import { readLogTail } from '../watch/log.ts';
import { companionOf, stepStatusesOf } from '../watch/step-containers.ts';
import type { StepPod } from '../watch/step-pod.ts';
import type { PodOutcome } from '../watch/verdict.ts';
import { readSealed } from './read-report.ts';
import { readReportV1, reportPrefix as prefixV1 } from './report-v1.ts';
import { asReport, outputTail, outputText, type Report } from './report.ts';

const limit = `the limit of ${maxOutputBytes / 1024} KiB`;
const reportLost =
  "the step's outputs were lost: the container 'wait' left no report, or its log is gone. Retry the step.";

/** The result of a container step whose pod has ended. Its outputs are read after a failure too. */
export async function containerResult(
  pod: StepPod,
  step: ContainerStep,
  outcome: PodOutcome,
  last: Pod,
): Promise<StepResult> {
  const { phase, reason, exit } = outcome;
  if (exit === undefined) {
    const artifacts = reason === 'PodDeleted' ? undefined : await storedArtifacts(pod);
    return { phase, reason, message: outcome.message, artifacts };
  }
  const { report, message: said } = await collect(pod, step, exit, last);
  for (const warning of report?.warnings ?? []) pod.warn(warning);
  if (report?.progress) pod.context.onSelfReported(report.progress);
  const message = exit.code !== 0 && said.trim() ? `${outcome.message}: ${said.trim()}` : outcome.message;
  const { problem, ...outputs } = outputsIn(report, step);
  const ended = { phase, reason, message, exitCode: String(exit.code), ...outputs };
  const isOurFault =
    phase === 'Succeeded' || (report === undefined && exit.code === wrapperFailedCode && hasStarted(last));
  return problem !== undefined && isOurFault
    ? { ...ended, phase: 'Error', reason: 'OutputUnreadable', message: problem }
    : ended;
}

/** What the companion of a pod that was stopped has stored meanwhile, such as its log. */
export async function storedArtifacts(pod: StepPod): Promise<string[] | undefined> {
  const last = pod.start.pod.uploads.length > 0 ? await pod.find() : undefined;
  const companion = last && hasStarted(last) && companionOf(last);
  return companion ? asReport(await readSealed(pod, last, companion, false))?.artifacts : undefined;
}

async function collect(
  pod: StepPod,
  step: ContainerStep,
  exit: NonNullable<PodOutcome['exit']>,
  last: Pod,
): Promise<{ report: Report | undefined; message: string }> {
  const { message } = exit;
  const companion = companionOf(last);
  if (companion !== undefined)
    return {
      message,
      report: hasStarted(last)
        ? asReport(await readSealed(pod, last, companion, exit.code === 0))
        : undefined,
    };
  if (last.spec?.containers?.some(({ command }) => command?.some((word) => word.includes(prefixV1))))
    return readReportV1(pod, message, step.files.length);
  const log = step.result ? await readLogTail(pod, maxOutputBytes + 2) : undefined;
  const result = log && (step.result === 'tail' ? outputTail : outputText)(log, maxOutputBytes);
  return { message, report: { result, files: [], artifacts: [], problems: [], warnings: [] } };
}

/** Whether every wrapper has run. The companion waits for ever for one that could not be started. */
function hasStarted(pod: Pod): boolean {
  return stepStatusesOf(pod).every((status) => {
    const { running, terminated } = status?.state ?? {};
    return (
      running ?? (terminated && !['StartError', 'ContainerStatusUnknown'].includes(terminated.reason ?? ''))
    );
  });
}

/** A step's outputs, and the first reason why one is missing. */
export function outputsIn(
  report: Report | undefined,
  { files }: ContainerStep,
): Pick<StepResult, 'outputs' | 'result' | 'artifacts'> & { problem: string | undefined } {
  const problems = report ? [...report.problems] : [reportLost];
  const values = files.flatMap(({ name, path, default: fallback }, index): [string, string][] => {
    const value = report?.files[index] ?? fallback;
    if (typeof value === 'string') return [[name, value]];
    problems.push(
      value
        ? `output '${name}': ${path} is larger than ${limit}. Pass it as an artifact.`
        : `output '${name}': the step left no readable file at ${path}. Write it, or give valueFrom a default.`,
    );
    return [];
  });
  const { result, artifacts } = report ?? {};
  if (result === true)
    problems.push(
      `its result is larger than ${limit}. Pass it as an artifact, or annotate the template with ${resultAnnotation}: tail to keep its end.`,
    );
  return {
    ...(files.length > 0 && { outputs: Object.fromEntries(values) }),
    ...(artifacts?.length && { artifacts }),
    result: result === true ? undefined : result,
    problem: problems[0],
  };
}
