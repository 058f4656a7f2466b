import { fileURLToPath } from 'node:url';

/** This file stays at the top of the package, so that the same path holds from `src`, from `dist` and from a bundle. */
export function watchdogPath(): string {
  return fileURLToPath(new URL('../dist/helm-watchdog.js', import.meta.url));
}
