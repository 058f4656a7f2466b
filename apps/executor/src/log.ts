/** The most of its own log that an executor keeps for the archive. A wait says something only when that changes. */
const maxKeptLines = 100_000;
const kept: string[] = [];

/** One plain line, for `argo logs`. */
export function log(message: string): void {
  const line = `${message.replace(/\s*\p{Cc}+\s*/gu, ' ')}\n`;
  process.stderr.write(line);
  if (kept.push(line) > 2 * maxKeptLines) kept.splice(0, maxKeptLines);
}

export function logSoFar(): string {
  return kept.join('');
}

/** Resolves once the text has left this process, which may then exit. */
export function print(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(text, () => resolve()));
}
