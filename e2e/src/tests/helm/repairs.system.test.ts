import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, invalidService, withObjects } from './chart.fixture.ts';
import { ropeKind } from './objects.fixture.ts';
import { testRelease } from './release.fixture.ts';
import { first, killHelmAtGate, makeStuck, second } from './stuck.fixture.ts';

const budget = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name: 'web' },
  spec: { minAvailable: 1 },
};

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test.for([
    ['pending-install', 'configmap'],
    ['pending-upgrade', 'secret'],
    ['pending-rollback', 'configmap'],
  ] as const)('after recover, plain Helm gets past %s in %ss', async ([state, driver], context) => {
    const release = await testRelease(context, major, { driver });
    const stuck = await makeStuck(release, state);
    const claims = await release.claims();

    const unaware = { env: { HELM_DRIVER: undefined } };
    const { json } = await expectExit(0, release.belay(['releases', '-o', 'json'], unaware));
    const remedy = expect.stringContaining(`belay recover web -n ${release.namespace}`);
    expect(json().releases).toMatchObject([{ name: 'web', driver, state, blocked: true, remedy }]);
    await expectExit(0, release.belay(['recover', 'web', '--stale-after=0s'], unaware));
    expect(await release.history()).toEqual(stuck.with(-1, 'failed'));

    await release.deploy(...second);
    expect(await release.claims()).toMatchObject(claims);
  });

  test('an upgrade cut off between its last two writes is repeated', async (context) => {
    const release = await testRelease(context, major);
    await makeStuck(release, 'pending-upgrade');
    await release.rewrite(1, (body) => (body.info.status = 'superseded'));
    const claims = await release.claims();

    // Helm compares with the dead revision here, and would delete the claim that only it has.
    await expectExit(0, release.upgrade(...first, '--stale-after=0s', '--history-max=1'));
    expect(await release.history()).toEqual(['superseded', 'superseded', 'deployed']);
    expect(await release.claims()).toEqual(claims);
  });

  test('a release that was uninstalled with its history is installed again', async (context) => {
    const release = await testRelease(context, major);
    await release.deploy();
    await release.helm('uninstall', 'web', '--keep-history');

    const { json } = await expectExit(0, release.upgrade('--set=message=again', '-o', 'json'));
    expect(json()).toMatchObject({ action: 'installed', revision: 2 });
    expect(await release.message()).toBe('again');
  });

  test('a removed API is explained, and --migrate-apis rewrites it', async (context) => {
    const release = await testRelease(context, major);
    await release.deploy(withObjects(budget));
    const { uid } = (await release.api('policy/v1:poddisruptionbudgets/web')).metadata;
    const gone = '---\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: old}\n';
    await release.rewrite(
      1,
      (body) => (body.manifest = body.manifest.replace('policy/v1', '$&beta1') + gone),
    );

    const remedy = `belay recover web --migrate-apis -n ${release.namespace}`;
    expect((await expectExit(1, release.upgrade(withObjects(budget)))).stderr).toContain(remedy);
    expect((await expectExit(1, release.recover())).stdout).toContain(remedy);
    expect((await expectExit(0, release.belay(['releases']))).stdout).toContain(remedy);

    const { json } = await expectExit(0, release.recover('--migrate-apis', '-o', 'json'));
    expect(json().actions).toEqual([
      expect.stringMatching(/move PodDisruptionBudget.*drop PodSecurityPolicy/),
    ]);
    await expectExit(0, release.upgrade(withObjects(budget)));
    expect(await release.history()).toEqual(['superseded', 'deployed']);
    expect((await release.api('policy/v1:poddisruptionbudgets/web')).metadata.uid).toBe(uid);
  });

  test('hooks that a dead Helm would have deleted are deleted, and run again', async (context) => {
    const release = await testRelease(context, major);
    const annotations = {
      'helm.sh/hook': 'pre-upgrade',
      'helm.sh/hook-weight': '-1',
      'helm.sh/hook-delete-policy': 'hook-succeeded',
    };
    const flags = [
      '--set=gate.hook=pre-upgrade,gate.policy=hook-succeeded',
      withObjects({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'migrator', annotations } }),
    ];
    await release.deploy();
    await killHelmAtGate(release, ['upgrade', 'web', release.chart, ...flags]);
    const { metadata } = await release.openGate();

    const upgrade = release.startUpgrade(...flags, '--stale-after=0s');
    await upgrade.waitForLog(/deleted the finished hook ServiceAccount migrator[^]*upgrading to revision 3/);
    expect((await release.atGate()).metadata.uid).not.toBe(metadata.uid);
    await release.openGate();
    await expectExit(0, upgrade.ended);
  });

  test('a hook that is left unfinished is kept, and the command to delete it is given', async (context) => {
    const release = await testRelease(context, major);
    const flags = ['--set=gate.hook=pre-upgrade,gate.policy=hook-succeeded'];
    await release.deploy();
    await killHelmAtGate(release, ['upgrade', 'web', release.chart, ...flags]);
    const { metadata } = await release.atGate();

    const { stderr } = await expectExit(1, release.upgrade(...flags, '--stale-after=0s', '--timeout=1s'));
    expect(stderr).toContain(`kubectl delete job gate -n ${release.namespace}`);
    expect((await release.atGate()).metadata.uid).toBe(metadata.uid);
    expect(await release.history()).toEqual(['deployed', 'failed', 'failed']);
  });

  test('a hook that timed out holds the next upgrade up only if its pod runs', async (context) => {
    const release = await testRelease(context, major);
    await expectExit(1, release.upgrade(...gateAt(1), '--timeout=1s'));
    await release.runGate({ ready: 1 });
    await expectExit(3, release.upgrade('--deadline=1s'));
    await release.runGate({ ready: 0 });
    await expectExit(0, release.upgrade());
  });

  test('a rollback gets past an object that the dead upgrade had not yet deleted', async (context) => {
    const release = await testRelease(context, major);
    await release.deploy(...second);
    await killHelmAtGate(release, ['upgrade', 'web', release.chart, ...first, ...gateAt(2, 'pre-upgrade')]);
    const claims = await release.claims();

    await expectExit(0, release.recover('--rollback', '--stale-after=0s'));
    expect((await release.history()).at(-1)).toBe('deployed');
    expect(await release.claims()).toEqual(claims);
  });
});

describe.concurrent('either Helm', () => {
  test('--atomic rolls back around a claim, a namespace and a CRD', async (context) => {
    const release = await testRelease(context, 4);
    await release.deploy();
    const { crd } = ropeKind(release.namespace);
    const namespace = {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: `${release.namespace}-more` },
    };

    const { stderr } = await expectExit(
      1,
      release.upgrade(...first, withObjects(crd, namespace, invalidService), '--atomic'),
    );
    expect(stderr).toMatch(
      /rolled back to revision 1, keeping Namespace .*PersistentVolumeClaim data.*CustomResourceDefinition/,
    );
    expect(await release.history()).toEqual(['superseded', 'failed', 'deployed']);
    expect(await release.message()).toBe('default');
    for (const path of [
      `/api/v1/namespaces/${namespace.metadata.name}`,
      `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`,
      'persistentvolumeclaims/data',
    ]) {
      const { metadata } = await release.api(path);
      expect(metadata).not.toHaveProperty('deletionTimestamp');
      expect(metadata.annotations).not.toHaveProperty(['helm.sh/resource-policy']);
    }
  });

  test("another writer's field is taken over only on request", async (context) => {
    const release = await testRelease(context, 4);
    await release.deploy();
    await release.patch('configmaps/web', { data: { message: 'by hand' } });

    const { stderr } = await expectExit(1, release.upgrade('--set=message=v2'));
    expect(stderr).toMatch(/conflict.*\.data\.message.*belay upgrade web CHART --force-conflicts/);
    expect(await release.history()).toEqual(['deployed', 'failed']);
    expect((await expectExit(0, release.belay(['releases']))).stdout).toContain('--force-conflicts');
    await expectExit(0, release.upgrade('--set=message=v2', '--force-conflicts'));
    expect(await release.message()).toBe('v2');
  });

  test('--force-conflicts wastes no revision of a release that is applied client-side', async (context) => {
    const release = await testRelease(context, 4);
    await release.deploy('--server-side=false');
    await expectExit(0, release.upgrade('--force-conflicts'));
    expect(await release.history()).toEqual(['superseded', 'deployed']);
  });

  test('the wrong HELM_DRIVER starts no second history', async (context) => {
    const release = await testRelease(context, 3, { driver: 'configmap' });
    await release.deploy();
    await expectExit(0, release.belay(['upgrade', 'web', release.chart], { env: { HELM_DRIVER: 'secret' } }));
    expect(await release.history()).toEqual(['superseded', 'deployed']);
    expect((await release.api('secrets')).items).toEqual([]);
  });

  test('an undecodable record is named, and hides no other release', async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy();
    await release.helm('install', 'other', release.chart);
    await release.patch(release.recordPath(1), { data: { release: btoa('garbage') } });

    for (const run of [release.upgrade, release.recover]) {
      const { stderr } = await expectExit(1, run());
      expect(stderr).toMatch(
        /^error: .*cannot be decoded.*kubectl delete secret sh.helm.release.v1.web.v1 .*\n$/,
      );
    }
    const { stdout } = await expectExit(0, release.belay(['releases']));
    expect(stdout).toMatch(/other +1 +deployed +shop-1.0.0[^]*web +1 +undecodable/);
  });

  test("going forward to something else keeps and names the dead revision's claim", async (context) => {
    const release = await testRelease(context, 3);
    await makeStuck(release, 'pending-upgrade');
    const claims = await release.claims();

    const { stderr } = await expectExit(0, release.upgrade(...first, '--stale-after=0s'));
    expect(stderr).toMatch(/PersistentVolumeClaim more, which only the failed revision 2 made, is kept/);
    expect(await release.claims()).toEqual(claims);
  });
});
