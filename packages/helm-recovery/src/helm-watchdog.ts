// A process of its own, which starts Helm on Belay's behalf so that no Helm outlives the Belay that answers
// for it. It ends every Helm when Belay dies, and those that write when Belay stops giving signs of life.
import type { ChildProcess } from 'node:child_process';
import { rmSync } from 'node:fs';
import { signalGroup, spawnHelm } from './process/spawn.ts';
import type { WatchdogRequest, WatchdogEvent, StartRequest } from './process/watchdog-protocol.ts';

/** Shorter than a Lease lasts, so that a frozen Belay's Helm is gone before anyone can take over. */
const longestSilence = 7000;
/** Time for Helm to record that it was cancelled. */
const grace = 2000;

const signals = { kill: 'SIGKILL', pause: 'SIGSTOP', resume: 'SIGCONT' } as const;

const [scratchFolder] = process.argv.slice(2);
const running = new Map<number, { readonly child: ChildProcess; readonly writes: boolean }>();

function report(message: WatchdogEvent): void {
  // An error here means that Belay is gone, which `disconnect` deals with.
  process.send?.(message, () => {});
}

async function start(order: StartRequest): Promise<void> {
  const { id, writes } = order;
  const { child, ended } = spawnHelm(order);
  running.set(id, { child, writes });
  if (child.pid !== undefined) report({ type: 'started', id, pid: child.pid });
  report({ type: 'ended', id, ...(await ended) });
  running.delete(id);
}

function stop(child: ChildProcess): void {
  signalGroup(child.pid, 'SIGTERM');
  const timer = setTimeout(() => signalGroup(child.pid, 'SIGKILL'), grace);
  child.once('close', () => clearTimeout(timer));
}

const silence = setTimeout(() => {
  for (const { child, writes } of running.values()) if (writes) signalGroup(child.pid, 'SIGKILL');
}, longestSilence).unref();

process.on('message', (order: WatchdogRequest) => {
  silence.refresh();
  if (order.type === 'start') void start(order);
  if (order.type === 'start' || order.type === 'alive') return;
  const child = running.get(order.id)?.child;
  if (child === undefined) return;
  if (order.type === 'stop') stop(child);
  else signalGroup(child.pid, signals[order.type]);
});
process.on('disconnect', () => running.forEach(({ child }) => stop(child)));
process.on('exit', () => scratchFolder && rmSync(scratchFolder, { recursive: true, force: true }));
// A supervisor may signal every process at once. Belay hears it too, and decides.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => {});
