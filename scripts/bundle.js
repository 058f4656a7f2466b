import { existsSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { fastSpread } from './fast-spread.js';

function addToDist({ entryPoints, external = [], output = {} }) {
  return build({
    input: entryPoints,
    external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)),
    platform: 'node',
    plugins: [fastSpread],
    resolve: { conditionNames: ['@belay/source', 'node', 'default'] },
    transform: { target: 'node20' },
    // This module sets a global, though zod declares no side effects. Taken at its word, rolldown parts it from the
    // module that imports it, and the chunks then form a cycle that keeps them from being merged.
    treeshake: { moduleSideEffects: [{ test: /zod.v4.core.registries\.js/, sideEffects: true }] },
    // A polyfill has to run before the library that is imported after it.
    output: { dir: 'dist', format: 'esm', strictExecutionOrder: true, ...output },
  });
}

/** Bundles into a clean `dist`. What the source imports on demand goes into chunks that load on demand. */
export async function bundle(options) {
  await rm('dist', { recursive: true, force: true });
  await addToDist(options);
}

/** Node loads this format faster, which counts in a command that is soon over. */
export const commonJs = {
  format: 'cjs',
  dynamicImportInCjs: false,
  entryFileNames: '[name].cjs',
  chunkFileNames: '[name]-[hash].cjs',
};

/** Bundles an app. The programs that it and its packages start by path go beside it, where they look for them. */
export async function bundleApp(entryPoints, output = {}, ownPrograms = {}) {
  const source = (path) => fileURLToPath(new URL(`../packages/${path}`, import.meta.url));
  const programs = {
    ...ownPrograms,
    'conditions-worker': source('conditions/src/worker.ts'),
    'helm-watchdog': source('helm-recovery/src/helm-watchdog.ts'),
  };
  await bundle({ entryPoints, output: { minify: true, ...output } });
  await addToDist({ entryPoints: programs, output: { minify: true } });
}

/** Copies the built dashboard beside an app's bundle. */
export async function copyDashboard() {
  const built = new URL('../apps/dashboard/dist', import.meta.url);
  if (!existsSync(built))
    throw new Error('The dashboard is not built. Run: npm run build --workspace apps/dashboard');
  await cp(built, 'dist/dashboard', { recursive: true });
}
