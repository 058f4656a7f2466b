import { sleep } from '@belay/core';
import type { Sandbox } from '@belay/sandbox';
import { isRunning, type Running } from '../../harness/command.ts';
import { waitForHelmChild } from '../../harness/helm.ts';
import { descendantsOf, kill } from '../../harness/process-tree.ts';
import type { Fault } from './faults.ts';

// Each of these resolves to whether the fault came while the command ran.

export async function killCommand({ child, ended }: Running): Promise<boolean> {
  child.kill('SIGKILL');
  await ended;
  return child.signalCode === 'SIGKILL';
}

/** Kills the Helm that changes the release for Belay, this long after finding it. */
export async function killHelmUnder(belay: Running, delay: number): Promise<boolean> {
  const helm = await waitForHelmChild(belay);
  await sleep(delay);
  return (
    isRunning(belay.child) && descendantsOf(belay.child.pid).some(({ pid }) => pid === helm && kill(pid))
  );
}

/** Resolves once the server is ready again. */
export async function killApiServer(
  { child }: Running,
  sandbox: Sandbox,
  { outage }: Fault,
): Promise<boolean> {
  if (!isRunning(child)) return false;
  await sandbox.killApiServer();
  // The server's death can end the command before either exit is reported here.
  const wasHit = child.exitCode !== 0;
  await sleep(outage);
  await sandbox.startApiServer();
  return wasHit;
}
