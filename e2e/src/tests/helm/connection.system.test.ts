import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { kubeconfigWith, sharedClusterAccess, startDecoy } from './connection.fixture.ts';
import { testRelease } from './release.fixture.ts';
import { makeStuck } from './stuck.fixture.ts';

const { server, authority, token } = sharedClusterAccess();
const untrusted = { cluster: { 'certificate-authority': undefined } };

/** Flag, variable, value, and a context that does not work without them. */
const settings = (decoy: string) =>
  ({
    'kube-apiserver': ['HELM_KUBEAPISERVER', server, { cluster: { server: decoy } }],
    'kube-context': ['HELM_KUBECONTEXT', 'good', { cluster: { server: decoy } }],
    'kube-token': ['HELM_KUBETOKEN', token, { user: { token: 'wrong' } }],
    'kube-as-user': ['HELM_KUBEASUSER', 'system:apiserver', { user: { 'as-groups': ['system:masters'] } }],
    'kube-as-group': ['HELM_KUBEASGROUPS', 'system:masters', { user: { as: 'nobody' } }],
    'kube-ca-file': ['HELM_KUBECAFILE', authority, untrusted],
    'kube-insecure-skip-tls-verify': ['HELM_KUBEINSECURE_SKIP_TLS_VERIFY', 'true', untrusted],
    'kube-tls-server-name': [
      'HELM_KUBETLS_SERVER_NAME',
      'kubernetes',
      { cluster: { 'tls-server-name': 'wrong' } },
    ],
  }) as const;

describe.concurrent('Belay goes where Helm goes', () => {
  test.for(Object.keys(settings('')))('by --%s, and by its variable', async (flag, context) => {
    const decoy = await startDecoy(context);
    const [variable, value, broken] = Object(settings(decoy.server))[flag];
    const ways = [
      // A flag goes before its variable.
      { major: 3, flags: [`--${flag}=${value}`], env: { [variable]: 'false' } },
      { major: 4, flags: [], env: { [variable]: value } },
    ] as const;

    for (const { major, flags, env } of ways) {
      const release = await testRelease(context, major);
      const kubeconfig = kubeconfigWith(release, { broken, good: {} });
      const args = ['upgrade', 'web', release.chart, '--deadline=20s', ...flags];
      const { stderr } = await expectExit(0, release.belay(args, { kubeconfig, env }));

      expect(await release.history()).toEqual(['deployed']);
      expect(stderr).not.toContain('warning');
      expect(release.calls().join()).not.toContain(token);
    }
    expect(decoy.connections).toBe(0);
  });

  test("by --kubeconfig and -n, which go before the variables and the context's namespace", async (context) => {
    const release = await testRelease(context, 4);
    const kubeconfig = kubeconfigWith(release, { only: { namespace: 'wrong' } });
    const namespace = `${release.namespace}-new`;
    const flags = ['--kubeconfig', kubeconfig, '-n', namespace, '--create-namespace'];

    await expectExit(
      0,
      release.belay(['upgrade', ...flags, 'web', release.chart], { kubeconfig: '/nonexistent' }),
    );
    expect((await release.helm('list', '-q', '-n', namespace)).stdout).toBe('web\n');
  });

  test('the commands in a remedy name the same server', async (context) => {
    const release = await testRelease(context, 3);
    await makeStuck(release, 'uninstalling');
    const { stderr } = await expectExit(1, release.recover('--kube-apiserver', server));
    expect(stderr).toContain(
      `helm uninstall web --no-hooks -n ${release.namespace} --kube-apiserver ${server}`,
    );
  });
});
