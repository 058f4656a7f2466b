// Format 1 of a report, which the wrapper of Belay 0.1.0 writes. A workflow that runs through an upgrade has such pods.
import { gunzipSync } from 'node:zlib';
import { maxOutputBytes } from '@belay/workflow';
import { readLogTail } from '../watch/log.ts';
import type { StepPod } from '../watch/step-pod.ts';
import { outputTail, outputText, type Report } from './report.ts';

/** Starts the termination message and each log line of a report. */
export const reportPrefix = 'belay-report-v1';

/** The parts of a report by name: `message`, `result`, and the index of each output file that existed. */
type Parts = ReadonlyMap<string, Buffer>;

/** The encoded report itself, or the number of log lines that hold it. */
type Location = { readonly encoded: string } | { readonly lines: number };

/** How many lines background processes may log among the lines of a report. */
const maxOtherLines = 1000;

/** The wrapper took the place of the program's own termination message, and passed that on inside the report. */
export async function readReportV1(
  pod: StepPod,
  message: string,
  files: number,
): Promise<{ report: Report | undefined; message: string }> {
  const at = locateReport(message);
  if (at === undefined) return { report: undefined, message };
  const encoded =
    'encoded' in at
      ? at.encoded
      : reportInLog(
          (await readLogTail(pod, (files + 3) * 2 * maxOutputBytes, at.lines + maxOtherLines)).toString(),
          at.lines,
        );
  const parts = decodeReport(encoded, files);
  const result = parts?.get('result');
  const texts = Array.from({ length: files }, (_, index) => parts?.get(String(index))).map((bytes) =>
    bytes ? outputText(bytes, maxOutputBytes) : null,
  );
  return {
    report: parts && {
      result: result && outputTail(result, maxOutputBytes),
      files: texts,
      artifacts: [],
      problems: [],
      warnings: [],
    },
    message: parts?.get('message')?.toString() ?? '',
  };
}

/** Undefined for a termination message that the wrapper did not write. */
export function locateReport(message: string): Location | undefined {
  const [, where, rest = ''] = new RegExp(`^${reportPrefix} (here|log) ([^]*)`).exec(message) ?? [];
  if (where === undefined) return undefined;
  return where === 'here' ? { encoded: rest } : { lines: Number(rest) };
}

export function reportInLog(log: string, lines: number): string {
  const chunks = [...log.matchAll(new RegExp(`${reportPrefix} (\\S*)`, 'g'))].map(([, chunk]) => chunk);
  return chunks.slice(-lines).join('');
}

/** Undefined when the report is truncated. The step's own program could have written it, so its size is limited. */
export function decodeReport(encoded: string, files: number): Parts | undefined {
  const maxOutputLength = (files + 2) * (maxOutputBytes + 64);
  let bytes: Buffer;
  try {
    bytes = gunzipSync(Buffer.from(encoded, 'base64'), { maxOutputLength });
  } catch {
    return undefined;
  }
  const parts = new Map<string, Buffer>();
  for (let at = 0; at < bytes.length;) {
    const [heading, name = '', size] = /^(\w+) +(\d+)\n/.exec(bytes.toString('latin1', at, at + 64)) ?? [];
    if (heading === undefined) return undefined;
    parts.set(name, bytes.subarray((at += heading.length), (at += Number(size))));
  }
  return parts;
}
