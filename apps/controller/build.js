import { bundleApp, copyDashboard } from '../../scripts/bundle.js';

await bundleApp({ main: 'src/main.ts' }, {}, { 'crash-watchdog': 'src/crashes/watchdog.ts' });
await copyDashboard();
