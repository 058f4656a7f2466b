// The entry point of the watchdog process, which starts Helm for Belay so that no Helm outlives its Belay. It ends
// every Helm when Belay dies, and each Helm that writes when Belay's heartbeat stops.
import type { ChildProcess } from 'node:child_process';
import { rmSync } from 'node:fs';
import { signalGroup, spawnGroup } from './process/spawn.ts';
import type { StartRequest, WatchdogEvent, WatchdogRequest } from './process/watchdog-protocol.ts';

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

async function start(request: StartRequest): Promise<void> {
  const { id, writes } = request;
  const { child, ended } = spawnGroup(request);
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

process.on('message', (request: WatchdogRequest) => {
  silence.refresh();
  if (request.type === 'start') void start(request);
  if (request.type === 'start' || request.type === 'alive') return;
  const child = running.get(request.id)?.child;
  if (child === undefined) return;
  if (request.type === 'stop') stop(child);
  else signalGroup(child.pid, signals[request.type]);
});
process.on('disconnect', () => running.forEach(({ child }) => stop(child)));
process.on('exit', () => scratchFolder && rmSync(scratchFolder, { recursive: true, force: true }));
// A supervisor may signal every process at once. Belay hears it too, and decides.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => {});
