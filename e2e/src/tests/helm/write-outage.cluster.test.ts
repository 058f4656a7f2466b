import type { IncomingMessage } from 'node:http';
import { KubeClient, Lease, loadAccess } from '@belay/kube';
import { expect, inject, onTestFinished, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { eventually } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';

/** A client whose reads always pass, and whose writes are dropped while `writes.fail`. */
async function writer() {
  const writes = { fail: false, dropped: 0, answered: 0 };
  const isWrite = ({ method }: IncomingMessage) => method !== 'GET';
  const { kubeconfig } = await proxyForTest(inject('kubeconfig'), {
    async beforeRequest(request) {
      if (!isWrite(request) || !writes.fail) return undefined;
      writes.dropped++;
      return 'drop';
    },
    async beforeReply(request) {
      if (isWrite(request)) writes.answered++;
      return undefined;
    },
  });
  const client = new KubeClient(await loadAccess({ kubeconfig }));
  onTestFinished(() => client.close());
  return { client, writes };
}

test('an outage of writes alone does not hand the Lease to a contender whose writes return first', async () => {
  const [holder, contender] = await Promise.all([writer(), writer()]);
  const bid = { namespace: 'default', name: uniqueName('lease'), calls: {} };
  const held = await Lease.take({ ...bid, client: holder.client, holder: 'holder', onHeld: () => {} });
  onTestFinished(() => held.release(undefined));

  holder.writes.fail = contender.writes.fail = true;
  const outcome = Lease.take({
    ...bid,
    client: contender.client,
    holder: 'contender',
    onHeld(other, alive) {
      if (alive && contender.writes.answered > 0) throw new Error(`${other} is alive`);
    },
  }).then((lease) => lease.release(undefined).then(() => 'taken'), String);
  await eventually(() => expect(contender.writes.dropped).toBeGreaterThan(3));
  contender.writes.fail = false;
  await eventually(() => expect(contender.writes.answered).toBeGreaterThan(0));
  holder.writes.fail = false;

  expect(await outcome).toBe('Error: holder is alive');
  await held.setClaim('still ours', {});
  expect(held.lost.aborted).toBe(false);
});
