import { bundleApp, bundleDashboard } from '../../scripts/bundle.js';

await bundleApp({ main: 'src/main.ts' });
await bundleDashboard();
