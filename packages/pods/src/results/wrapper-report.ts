// Reads the report that manifest/wrapper-script.ts writes.
import { gunzipSync } from 'node:zlib';
import { maxOutputBytes } from '@belay/workflow';
import { reportPrefix } from '../manifest/wrapper-script.ts';
import { readLogTail } from '../watch/log.ts';
import type { StepPod } from '../watch/step-pod.ts';

/** The parts of a report by name: `message`, `result`, and the index of each output file that existed. */
export type Report = ReadonlyMap<string, Buffer>;

/** The encoded report itself, or the number of log lines that hold it. */
type Location = { readonly encoded: string } | { readonly lines: number };

/** How many lines background processes may log among the lines of a report. */
const maxOtherLines = 1000;

export async function readReport(pod: StepPod, at: Location, files: number): Promise<Report | undefined> {
  if ('encoded' in at) return decodeReport(at.encoded, files);
  const log = await readLogTail(pod, (files + 3) * 2 * maxOutputBytes, at.lines + maxOtherLines);
  return decodeReport(reportInLog(log.toString(), at.lines), files);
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
export function decodeReport(encoded: string, files: number): Report | undefined {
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
