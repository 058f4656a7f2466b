import { fileURLToPath } from 'node:url';

/** The path of a file in one of the apps. */
export function appPath(app: 'cli' | 'controller' | 'executor', path: string): string {
  return fileURLToPath(import.meta.resolve(`@belay/${app}/${path}`));
}

/** The script that starts the built `belay`. */
export const launcher = appPath('cli', 'bin/belay.js');
