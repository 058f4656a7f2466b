import { bundle } from '../scripts/bundle.js';

await bundle({
  external: ['playwright-core'],
  entryPoints: {
    bench: 'src/benchmarks/main.ts',
    conformance: 'src/long-runs/conformance/main.ts',
    differential: 'src/long-runs/differential/main.ts',
    'controller-soak': 'src/long-runs/controller-soak/main.ts',
    images: 'src/harness/images/main.ts',
    'helm-soak': 'src/long-runs/helm-soak/main.ts',
  },
});
