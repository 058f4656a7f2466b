import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { build as buildPage } from 'vite';

/** Bundles into a clean `dist`. What the source imports on demand goes into chunks that load on demand. */
export async function bundle(options) {
  await rm('dist', { recursive: true, force: true });
  await build({
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    conditions: ['@belay/source'],
    // CommonJS dependencies call require for Node's own modules.
    banner: {
      js: "import { createRequire as __require__ } from 'node:module'; const require = __require__(import.meta.url);",
    },
    logLevel: 'warning',
    ...options,
  });
}

/** Bundles an app. The programs that its packages start by path go beside it, where they look for them. */
export function bundleApp(entryPoints) {
  const source = (path) => fileURLToPath(new URL(`../packages/${path}`, import.meta.url));
  const programs = {
    'conditions-worker': source('conditions/src/worker.ts'),
    'helm-watchdog': source('helm-recovery/src/helm-watchdog.ts'),
  };
  return bundle({ entryPoints: { ...entryPoints, ...programs }, minify: true });
}

/** Puts the page beside an app's bundle. */
export function bundleDashboard() {
  const root = fileURLToPath(new URL('../apps/dashboard', import.meta.url));
  return buildPage({ root, build: { outDir: resolve('dist/dashboard'), emptyOutDir: true } });
}
