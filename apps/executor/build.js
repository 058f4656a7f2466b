import { bundleApp } from '../../scripts/bundle.js';

await bundleApp({ main: 'src/main.ts' });
