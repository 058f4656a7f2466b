import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { exec, type Bench } from './measure.ts';

/** What `helm create` writes: a Deployment, a Service and a ServiceAccount, with the usual helpers and values. */
export async function starterChart(bench: Bench): Promise<string> {
  const chart = join(await mkdtemp(join(bench.folder, 'chart-')), 'starter');
  await exec(bench, 'helm', ['create', chart]);
  return chart;
}
