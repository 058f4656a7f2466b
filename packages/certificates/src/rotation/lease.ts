import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { BelayError } from '@belay/core';
import { hasStatus, Lease } from '@belay/kube';
import type { PlanScope } from '../inventory/snapshot.ts';

/** Keeps a second rotation out. If the Lease is forbidden or its namespace is missing, this only warns. */
export async function takeLease({ session, plan }: PlanScope): Promise<Lease | undefined> {
  const { client, namespace: fallback } = session.cluster;
  const namespace =
    plan.components.map((component) => component.namespace ?? fallback).toSorted()[0] ?? 'kube-system';
  const holder = `${hostname()}/${process.pid}/${randomBytes(4).toString('hex')}`;
  const onHeld = (other: string, alive: boolean): void => {
    const remedy = 'Wait for it to finish, or stop it.';
    if (alive) throw new BelayError('Busy', `another Belay (${other}) is rotating certificates`, { remedy });
    session.progress(`checking whether the Belay that was rotating certificates (${other}) is alive`);
  };
  try {
    return await session.request((calls) =>
      Lease.take({ client, namespace, name: 'belay-certs', holder, calls, onHeld }),
    );
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    session.warn(`going on without a Lease in ${namespace}, so make sure that no other rotation is running`);
    return undefined;
  }
}
