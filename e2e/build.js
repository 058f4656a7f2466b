import { bundle } from '../scripts/bundle.js';

await bundle({
  entryPoints: {
    bench: 'src/bench/main.ts',
    conformance: 'src/conformance/main.ts',
    images: 'src/images/main.ts',
    'pod-timer': 'src/pods/timer.ts',
    soak: 'src/soak/main.ts',
  },
});
