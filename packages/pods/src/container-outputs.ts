import { listAt, type JsonObject } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { maxOutputBytes, type StepOf, type StepResult } from '@belay/workflow';
import { mainOf } from './manifest.ts';
import type { StepPod } from './step-pod.ts';
import type { Ending } from './verdict.ts';
import { reportPrefix } from './wrapper-script.ts';
import { decodeReport, readTermination, reportInLog, type Report } from './wrapper.ts';

interface Sources {
  readonly host: { readonly client: KubeClient };
  readonly pod: StepPod;
  readonly step: StepOf<'container'>;
}

/** Room for what background processes log among the lines of a report. */
const strayLines = 1000;

/** How a container step ended, with its result and files. They are read after a failure too. */
export async function collectOutputs(
  sources: Sources,
  ending: Ending,
  last: JsonObject | undefined,
): Promise<StepResult> {
  const { step } = sources;
  const { phase, message, exit } = ending;
  if (exit === undefined || last === undefined) return { phase, message };
  const isWrapped = listAt(mainOf(last), 'command').some(
    (word) => typeof word === 'string' && word.includes(reportPrefix),
  );
  const report = isWrapped ? await readReport(sources, exit.said) : undefined;
  const said = (readTermination(exit.said) ? (report?.get('message')?.toString() ?? '') : exit.said).trim();
  const outcome = {
    phase,
    message: exit.code !== 0 && said ? `${message}: ${said}` : message,
    exitCode: String(exit.code),
  };
  if (!isWrapped)
    return {
      ...outcome,
      result: step.result ? resultOf(await endOfLog(sources, maxOutputBytes + 1)) : undefined,
    };

  const { outputs, fault } = outputsIn(report, step);
  const result = report?.get('result');
  const spoilt =
    fault !== undefined && phase === 'Succeeded' ? ({ phase: 'Error', message: fault } as const) : undefined;
  return { ...outcome, ...spoilt, outputs, result: result && resultOf(result) };
}

export function outputsIn(
  report: Report | undefined,
  { files }: StepOf<'container'>,
): { outputs: Record<string, string>; fault: string | undefined } {
  const faults = report
    ? []
    : [
        "the step's outputs were lost: its report is missing or cut short. Keep the pod's termination message for Belay, and its log whole.",
      ];
  const values = files.flatMap(({ name, path, default: fallback }, index): [string, string][] => {
    const bytes = report?.get(String(index));
    const content = bytes && withoutNewline(bytes);
    if (content !== undefined && content.length <= maxOutputBytes) return [[name, content.toString()]];
    if (content === undefined && fallback !== undefined) return [[name, fallback]];
    faults.push(
      content === undefined
        ? `output '${name}': the step left no readable file at ${path}. Write it, or give valueFrom a default.`
        : `output '${name}': ${path} is larger than the limit of ${maxOutputBytes / 1024} KiB. Pass it through a volume.`,
    );
    return [];
  });
  return { outputs: Object.fromEntries(values), fault: faults[0] };
}

async function readReport(sources: Sources, termination: string): Promise<Report | undefined> {
  const found = readTermination(termination);
  const files = sources.step.files.length;
  if (found === undefined) return undefined;
  if ('encoded' in found) return decodeReport(found.encoded, files);
  const log = await endOfLog(sources, (files + 3) * 2 * maxOutputBytes, found.lines + strayLines);
  return decodeReport(reportInLog(log.toString(), found.lines), files);
}

async function endOfLog({ host, pod }: Sources, size: number, tailLines?: number): Promise<Buffer> {
  let text = '';
  for await (const piece of host.client.log(pod.target, {
    ...pod.calls,
    patient: false,
    container: 'main',
    tailLines,
  })) {
    text += piece;
    if (text.length > 2 * size) text = text.slice(-size);
  }
  return Buffer.from(text).subarray(-size);
}

function resultOf(output: Buffer): string {
  return withoutNewline(output).subarray(-maxOutputBytes).toString();
}

function withoutNewline(bytes: Buffer): Buffer {
  return bytes.at(-1) === 10 ? bytes.subarray(0, -1) : bytes;
}
