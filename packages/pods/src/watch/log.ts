import { reportPrefix } from '../manifest/wrapper-script.ts';
import type { StepPod } from './step-pod.ts';

/** A program may print without ever ending a line. */
const maxLineLength = 16_384;

/** The last `size` bytes of the log of `main`. */
export async function readLogTail(pod: StepPod, size: number, tailLines?: number): Promise<Buffer> {
  const options = { ...pod.calls, retryForever: false, container: 'main', tailLines };
  let text = '';
  for await (const chunk of pod.client.log(pod.target, options)) {
    text += chunk;
    if (text.length > 2 * size) text = text.slice(-size);
  }
  return Buffer.from(text).subarray(-size);
}

/** Calls `onLine` for each line that `main` logs, until it exits. The wrapper's report is left out. */
export async function followLog(
  pod: StepPod,
  signal: AbortSignal,
  onLine: (line: string) => void,
): Promise<void> {
  let unfinished = '';
  for await (const chunk of pod.client.log(pod.target, { container: 'main', follow: true, signal })) {
    const lines = (unfinished + chunk).split('\n');
    unfinished = (lines.at(-1)?.length ?? 0) > maxLineLength ? '' : (lines.pop() ?? '');
    for (const line of lines) if (!line.startsWith(reportPrefix)) onLine(line.replace(/\r$/, ''));
  }
  if (unfinished !== '') onLine(unfinished);
}
