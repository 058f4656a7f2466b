import { createRequire } from 'node:module';
import { join } from 'node:path';

/** The path of a file in one of the apps. Vitest's global setup has no `import.meta.resolve`. */
export function appPath(app: 'cli' | 'controller' | 'executor', path: string): string {
  return join(createRequire(import.meta.url).resolve(`@belay/${app}/package.json`), '..', path);
}

/** The root of the repository. */
export const root = appPath('cli', '../..');

/** The script that starts the built `belay`. */
export const launcher = appPath('cli', 'bin/belay.js');
