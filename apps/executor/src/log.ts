/** One plain line, for `argo logs`. */
export function log(message: string): void {
  process.stderr.write(`${message.replace(/\s*\p{Cc}+\s*/gu, ' ')}\n`);
}
