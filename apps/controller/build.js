import { bundleApp, copyDashboard } from '../../scripts/bundle.js';

await bundleApp({ main: 'src/main.ts' });
await copyDashboard();
