import { rootCertificates } from 'node:tls';
import { KubeClient, loadAccess } from '@belay/kube';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { followAuthority } from './authority.ts';

test('a client takes up a changed authority, and keeps it while the files cannot be read', async () => {
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const right = await loadAccess({ kubeconfig: inject('kubeconfig') });
  const old = { ...right, endpoint: { ...right.endpoint, ca: rootCertificates[0] } };
  const load = vi.fn().mockResolvedValueOnce(right).mockRejectedValue(new Error('gone'));
  const log = Object({ info: vi.fn(), warn: vi.fn() });
  const client = new KubeClient(followAuthority(old, load, log));
  onTestFinished(() => client.close());
  const version = () => client.request({ path: '/version', once: true });

  await expect(version()).rejects.toMatchObject({ code: 'UntrustedServer' });
  await vi.advanceTimersByTimeAsync(15_000);
  expect(await version()).toHaveProperty('gitVersion');
  expect(log.warn.mock.calls).toEqual([[{}, 'keeping the old authority: gone']]);
});
