// client-node loads on Node 20 only with an override of undici, which would not reach those who install
// this package. So its code is bundled, and every other dependency is left as an import.
import { bundle } from '../../scripts/bundle.js';
import manifest from './package.json' with { type: 'json' };

await bundle({
  entryPoints: { index: 'src/index.ts', web: 'src/web/index.ts' },
  external: Object.keys(manifest.dependencies),
});
