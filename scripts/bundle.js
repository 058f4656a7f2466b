import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { build as buildPage } from 'vite';

function addToDist({ entryPoints, external = [], output = {} }) {
  return build({
    input: entryPoints,
    external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)),
    platform: 'node',
    resolve: { conditionNames: ['@belay/source', 'node', 'default'] },
    transform: { target: 'node20' },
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

/** Bundles an app. The programs that its packages start by path go beside it, where they look for them. */
export async function bundleApp(entryPoints, output = {}) {
  const source = (path) => fileURLToPath(new URL(`../packages/${path}`, import.meta.url));
  const programs = {
    'conditions-worker': source('conditions/src/worker.ts'),
    'helm-watchdog': source('helm-recovery/src/helm-watchdog.ts'),
  };
  await bundle({ entryPoints, output: { minify: true, ...output } });
  await addToDist({ entryPoints: programs, output: { minify: true } });
}

/** Puts the page beside an app's bundle. */
export function bundleDashboard() {
  const root = fileURLToPath(new URL('../apps/dashboard', import.meta.url));
  return buildPage({ root, build: { outDir: resolve('dist/dashboard'), emptyOutDir: true } });
}
