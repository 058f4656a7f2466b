import { bundle } from '../scripts/bundle.js';

await bundle({
  external: ['playwright-core'],
  entryPoints: {
    bench: 'src/bench/main.ts',
    conformance: 'src/conformance/main.ts',
    differential: 'src/differential/main.ts',
    endurance: 'src/endurance/main.ts',
    images: 'src/images/main.ts',
    soak: 'src/soak/main.ts',
  },
});
