import { fileURLToPath } from 'node:url';
import { startNodeCluster } from '../node/cluster.ts';
import { installCrds, startController } from '../pods/stage.ts';
import type { Comparison } from './measure.ts';

const [size, rounds] = [10, 3];

export async function* pods(): AsyncGenerator<Comparison> {
  if (process.getuid?.() !== 0) {
    process.stdout.write('LEFT OUT: the benchmark pods needs root, for a cluster with a node.\n');
    return;
  }
  const cluster = await startNodeCluster();
  try {
    await installCrds(cluster);
    startController(cluster);
    // The API server can be reached only from inside, so the clock runs there.
    const timer = fileURLToPath(new URL('pod-timer.js', import.meta.url));
    const times = await cluster.run([process.execPath, timer, String(size), String(rounds)]);
    const [ours = NaN, bare = NaN] = times.split(' ').map(Number);
    yield {
      title: `${size} sequential container steps`,
      first: { label: 'controller', milliseconds: ours },
      second: { label: 'bare pods', milliseconds: bare },
      target: { atMost: 1.2 },
    };
  } finally {
    await cluster.stop();
  }
}
