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

export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = '';
  for await (const chunk of chunks) {
    const lines = (unfinished + chunk).split('\n');
    unfinished = (lines.at(-1)?.length ?? 0) > maxLineLength ? '' : (lines.pop() ?? '');
    for (const line of lines) yield line.replace(/\r$/, '');
  }
  if (unfinished !== '') yield unfinished;
}

/** Calls `onLine` for each line that a container logs, until it exits. */
export async function followLog(
  pod: StepPod,
  container: string,
  signal: AbortSignal,
  onLine: (line: string) => void,
): Promise<void> {
  for await (const line of linesOf(pod.client.log(pod.target, { container, follow: true, signal })))
    onLine(line);
}
