import { rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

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

/** Bundles an app, with the worker for CEL and jq beside it, where `@belay/conditions` looks for it. */
export function bundleApp(entryPoints) {
  const worker = fileURLToPath(new URL('../packages/conditions/src/worker.ts', import.meta.url));
  return bundle({ entryPoints: { ...entryPoints, 'conditions-worker': worker }, minify: true });
}
