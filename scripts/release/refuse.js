/** Ends a release script on bad input, before it has changed anything. */
export function refuse(message) {
  process.stderr.write(`${message}\n`);
  process.exit(2);
}
