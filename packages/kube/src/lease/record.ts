// What Belay stores in a Lease object. No I/O.
import type { LeaseObject } from '@belay/core';

export const leaseSeconds = 10;
/** Milliseconds between a holder's renewals. */
export const renewInterval = 1000;
const claimAnnotation = 'belay/claim';

/** The Lease as `holder` writes it at `time`, by the server's clock. An empty holder frees it. */
export function heldBy(
  holder: string,
  lease: LeaseObject,
  claim: string | undefined,
  time: number,
): LeaseObject {
  const now = new Date(time).toISOString().replace('Z', '000Z');
  const { [claimAnnotation]: _replaced, ...others } = lease.metadata.annotations ?? {};
  const annotations = claim === undefined ? others : { ...others, [claimAnnotation]: claim };
  const acquireTime = lease.spec?.holderIdentity === holder ? lease.spec.acquireTime : now;
  const spec = { holderIdentity: holder, leaseDurationSeconds: leaseSeconds, acquireTime, renewTime: now };
  return { ...lease, metadata: { ...lease.metadata, annotations }, spec };
}

export function withDuration(lease: LeaseObject, seconds = leaseSeconds): LeaseObject {
  return { ...lease, spec: { ...lease.spec, leaseDurationSeconds: seconds } };
}

export function claimIn(lease: LeaseObject | undefined): string | undefined {
  return lease?.metadata.annotations?.[claimAnnotation];
}
