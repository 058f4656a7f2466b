import { readdirSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { bundleApp, copyDashboard, commonJs } from '../../scripts/bundle.js';
import { bytecodePath, compile } from './bin/chunks.js';

// Each group is one chunk, with all that its modules import: Node takes a millisecond to load even the smallest.
const groups = [
  { name: 'program', test: /cli.src.program\.ts/, priority: 4 },
  { name: 'core', test: /packages.core.src/, priority: 3 },
  { name: 'kube', test: /kube.src.(client|(auth.)?kubeconfig|(lease.)?lease)\.ts/, priority: 2 },
  {
    name: 'terminal',
    test: /cli.src.(report-error|terminal|interrupts|workflows.diagnostic)\.ts/,
    priority: 2,
  },
  {
    name: 'helm',
    test: /helm-recovery.src.(reconcile.upgrade|preview.preview|inputs.prepare)\.ts|cli.src.helm.(cluster|policy|reports)/,
    priority: 1,
  },
];

await bundleApp({ main: 'src/main.ts' }, { ...commonJs, codeSplitting: { groups } });
await copyDashboard();

for (const name of readdirSync('dist').filter((file) => file.endsWith('.cjs'))) {
  // V8 would leave each function until it is called. The flag goes back, since bytecode holds only under the same flags.
  setFlagsFromString('--no-lazy');
  const script = compile(name);
  setFlagsFromString('--lazy');
  writeFileSync(bytecodePath(name), script.createCachedData());
}
