import type { Pod } from '@belay/core';
import { maxOutputBytes, type ContainerStep, type StepResult } from '@belay/workflow';
import { reportPrefix } from '../manifest/wrapper-script.ts';
import { readLogTail } from '../watch/log.ts';
import type { StepPod } from '../watch/step-pod.ts';
import type { PodOutcome } from '../watch/verdict.ts';
import { locateReport, readReport, type Report } from './wrapper-report.ts';

const reportLost =
  "the step's outputs were lost: its report is missing or cut short. Keep the pod's termination message for Belay, and its log whole.";

/** The result of a container step whose pod has ended. Its outputs are read after a failure too. */
export async function containerResult(
  pod: StepPod,
  step: ContainerStep,
  { phase, reason, message, exit }: PodOutcome,
  last: Pod,
): Promise<StepResult> {
  if (exit === undefined) return { phase, reason, message };
  const main = last.spec?.containers?.find(({ name }) => name === 'main');
  const isWrapped = main?.command?.some((word) => word.includes(reportPrefix));
  const location = locateReport(exit.message);
  const report = isWrapped && location ? await readReport(pod, location, step.files.length) : undefined;
  // The wrapper replaces the program's own termination message, and passes it on inside the report.
  const detail = (location ? (report?.get('message')?.toString() ?? '') : exit.message).trim();
  const fullMessage = exit.code !== 0 && detail ? `${message}: ${detail}` : message;
  const stdout =
    !isWrapped && step.result ? await readLogTail(pod, maxOutputBytes + 1) : report?.get('result');
  const result = stdout && withoutNewline(stdout).subarray(-maxOutputBytes).toString();
  const ended = { phase, reason, message: fullMessage, exitCode: String(exit.code), result };
  if (!isWrapped) return ended;

  const { outputs, problem } = outputsIn(report, step);
  if (problem === undefined || phase !== 'Succeeded') return { ...ended, outputs };
  return { ...ended, outputs, phase: 'Error', reason: 'OutputUnreadable', message: problem };
}

/** The values of a step's output files, and the first reason why one has none. */
export function outputsIn(
  report: Report | undefined,
  { files }: ContainerStep,
): { outputs: Record<string, string>; problem: string | undefined } {
  let problem = report ? undefined : reportLost;
  const values = files.flatMap(({ name, path, default: fallback }, index): [string, string][] => {
    const bytes = report?.get(String(index));
    const content = bytes && withoutNewline(bytes);
    if (content !== undefined && content.length <= maxOutputBytes) return [[name, content.toString()]];
    if (content === undefined && fallback !== undefined) return [[name, fallback]];
    problem ??=
      content === undefined
        ? `output '${name}': the step left no readable file at ${path}. Write it, or give valueFrom a default.`
        : `output '${name}': ${path} is larger than the limit of ${maxOutputBytes / 1024} KiB. Pass it through a volume.`;
    return [];
  });
  return { outputs: Object.fromEntries(values), problem };
}

function withoutNewline(bytes: Buffer): Buffer {
  return bytes.at(-1) === 10 ? bytes.subarray(0, -1) : bytes;
}
