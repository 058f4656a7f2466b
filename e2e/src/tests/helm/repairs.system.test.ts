import { describe, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, invalidService, withObjects } from './chart.fixture.ts';
import { ropeKind } from './objects.fixture.ts';
import { expectExit, openSite } from './site.fixture.ts';
import { cutOff, first, getStuck, second } from './stuck.fixture.ts';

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
    const site = await openSite(context, major, { driver });
    const stuck = await getStuck(site, state);
    const claims = await site.claims();

    const unaware = { env: { HELM_DRIVER: undefined } };
    const { json } = await expectExit(0, site.belay(['releases', '-o', 'json'], unaware));
    const remedy = expect.stringContaining(`belay recover web -n ${site.namespace}`);
    expect(json().releases).toMatchObject([{ name: 'web', driver, state, blocked: true, remedy }]);
    await expectExit(0, site.belay(['recover', 'web', '--stale-after=0s'], unaware));
    expect(await site.history()).toEqual(stuck.with(-1, 'failed'));

    await site.deploy(...second);
    expect(await site.claims()).toMatchObject(claims);
  });

  test('an upgrade cut off between its last two writes is repeated', async (context) => {
    const site = await openSite(context, major);
    await getStuck(site, 'pending-upgrade');
    await site.rewrite(1, (body) => (body.info.status = 'superseded'));
    const claims = await site.claims();

    // Helm compares with the dead revision here, and would delete the claim that only it has.
    await expectExit(0, site.upgrade(...first, '--stale-after=0s', '--history-max=1'));
    expect(await site.history()).toEqual(['superseded', 'superseded', 'deployed']);
    expect(await site.claims()).toEqual(claims);
  });

  test('a release that was uninstalled with its history is installed again', async (context) => {
    const site = await openSite(context, major);
    await site.deploy();
    await site.helm('uninstall', 'web', '--keep-history');

    const { json } = await expectExit(0, site.upgrade('--set=message=again', '-o', 'json'));
    expect(json()).toMatchObject({ action: 'installed', revision: 2 });
    expect(await site.message()).toBe('again');
  });

  test('a removed API is explained, and --migrate-apis rewrites it', async (context) => {
    const site = await openSite(context, major);
    await site.deploy(withObjects(budget));
    const { uid } = (await site.api('policy/v1:poddisruptionbudgets/web')).metadata;
    const gone = '---\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: old}\n';
    await site.rewrite(1, (body) => (body.manifest = body.manifest.replace('policy/v1', '$&beta1') + gone));

    const remedy = `belay recover web --migrate-apis -n ${site.namespace}`;
    expect((await expectExit(1, site.upgrade(withObjects(budget)))).stderr).toContain(remedy);
    expect((await expectExit(1, site.recover())).stdout).toContain(remedy);
    expect((await expectExit(0, site.belay(['releases']))).stdout).toContain(remedy);

    const { json } = await expectExit(0, site.recover('--migrate-apis', '-o', 'json'));
    expect(json().actions).toEqual([
      expect.stringMatching(/move PodDisruptionBudget.*drop PodSecurityPolicy/),
    ]);
    await expectExit(0, site.upgrade(withObjects(budget)));
    expect(await site.history()).toEqual(['superseded', 'deployed']);
    expect((await site.api('policy/v1:poddisruptionbudgets/web')).metadata.uid).toBe(uid);
  });

  test('hooks that a dead Helm would have deleted are deleted, and run again', async (context) => {
    const site = await openSite(context, major);
    const annotations = {
      'helm.sh/hook': 'pre-upgrade',
      'helm.sh/hook-weight': '-1',
      'helm.sh/hook-delete-policy': 'hook-succeeded',
    };
    const flags = [
      '--set=gate.hook=pre-upgrade,gate.policy=hook-succeeded',
      withObjects({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'migrator', annotations } }),
    ];
    await site.deploy();
    await cutOff(site, ['upgrade', 'web', site.chart, ...flags]);
    const { metadata } = await site.openGate();

    const upgrade = site.startUpgrade(...flags, '--stale-after=0s');
    await upgrade.says(/deleted the finished hook ServiceAccount migrator[^]*upgrading to revision 3/);
    expect((await site.atGate()).metadata.uid).not.toBe(metadata.uid);
    await site.openGate();
    await expectExit(0, upgrade.ended);
  });

  test('a hook that is left unfinished is kept, and the command to delete it is given', async (context) => {
    const site = await openSite(context, major);
    const flags = ['--set=gate.hook=pre-upgrade,gate.policy=hook-succeeded'];
    await site.deploy();
    await cutOff(site, ['upgrade', 'web', site.chart, ...flags]);
    const { metadata } = await site.atGate();

    const { stderr } = await expectExit(1, site.upgrade(...flags, '--stale-after=0s', '--timeout=1s'));
    expect(stderr).toContain(`kubectl delete job gate -n ${site.namespace}`);
    expect((await site.atGate()).metadata.uid).toBe(metadata.uid);
    expect(await site.history()).toEqual(['deployed', 'failed', 'failed']);
  });

  test('a hook that timed out holds the next upgrade up only if its pod runs', async (context) => {
    const site = await openSite(context, major);
    await expectExit(1, site.upgrade(...gateAt(1), '--timeout=1s'));
    await site.runGate({ ready: 1 });
    await expectExit(3, site.upgrade('--deadline=1s'));
    await site.runGate({ ready: 0 });
    await expectExit(0, site.upgrade());
  });

  test('a rollback gets past an object that the dead upgrade had not yet deleted', async (context) => {
    const site = await openSite(context, major);
    await site.deploy(...second);
    await cutOff(site, ['upgrade', 'web', site.chart, ...first, ...gateAt(2, 'pre-upgrade')]);
    const claims = await site.claims();

    await expectExit(0, site.recover('--rollback', '--stale-after=0s'));
    expect((await site.history()).at(-1)).toBe('deployed');
    expect(await site.claims()).toEqual(claims);
  });
});

describe.concurrent('either Helm', () => {
  test('--atomic rolls back around a claim, a namespace and a CRD', async (context) => {
    const site = await openSite(context, 4);
    await site.deploy();
    const { crd } = ropeKind(site.namespace);
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${site.namespace}-more` } };

    const { stderr } = await expectExit(
      1,
      site.upgrade(...first, withObjects(crd, namespace, invalidService), '--atomic'),
    );
    expect(stderr).toMatch(
      /rolled back to revision 1, keeping Namespace .*PersistentVolumeClaim data.*CustomResourceDefinition/,
    );
    expect(await site.history()).toEqual(['superseded', 'failed', 'deployed']);
    expect(await site.message()).toBe('default');
    for (const path of [
      `/api/v1/namespaces/${namespace.metadata.name}`,
      `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`,
      'persistentvolumeclaims/data',
    ]) {
      const { metadata } = await site.api(path);
      expect(metadata).not.toHaveProperty('deletionTimestamp');
      expect(metadata.annotations).not.toHaveProperty(['helm.sh/resource-policy']);
    }
  });

  test("another writer's field is taken over only on request", async (context) => {
    const site = await openSite(context, 4);
    await site.deploy();
    await site.patch('configmaps/web', { data: { message: 'by hand' } });

    const { stderr } = await expectExit(1, site.upgrade('--set=message=v2'));
    expect(stderr).toMatch(/conflict.*\.data\.message.*belay upgrade web CHART --force-conflicts/);
    expect(await site.history()).toEqual(['deployed', 'failed']);
    expect((await expectExit(0, site.belay(['releases']))).stdout).toContain('--force-conflicts');
    await expectExit(0, site.upgrade('--set=message=v2', '--force-conflicts'));
    expect(await site.message()).toBe('v2');
  });

  test('--force-conflicts wastes no revision of a release that is applied client-side', async (context) => {
    const site = await openSite(context, 4);
    await site.deploy('--server-side=false');
    await expectExit(0, site.upgrade('--force-conflicts'));
    expect(await site.history()).toEqual(['superseded', 'deployed']);
  });

  test('the wrong HELM_DRIVER starts no second history', async (context) => {
    const site = await openSite(context, 3, { driver: 'configmap' });
    await site.deploy();
    await expectExit(0, site.belay(['upgrade', 'web', site.chart], { env: { HELM_DRIVER: 'secret' } }));
    expect(await site.history()).toEqual(['superseded', 'deployed']);
    expect((await site.api('secrets')).items).toEqual([]);
  });

  test('an undecodable record is named, and hides no other release', async (context) => {
    const site = await openSite(context, 3);
    await site.deploy();
    await site.helm('install', 'other', site.chart);
    await site.patch(site.recordPath(1), { data: { release: btoa('garbage') } });

    for (const run of [site.upgrade, site.recover]) {
      const { stderr } = await expectExit(1, run());
      expect(stderr).toMatch(
        /^error: .*cannot be decoded.*kubectl delete secret sh.helm.release.v1.web.v1 .*\n$/,
      );
    }
    const { stdout } = await expectExit(0, site.belay(['releases']));
    expect(stdout).toMatch(/other +1 +deployed +shop-1.0.0[^]*web +1 +undecodable/);
  });

  test("going forward to something else keeps and names the dead revision's claim", async (context) => {
    const site = await openSite(context, 3);
    await getStuck(site, 'pending-upgrade');
    const claims = await site.claims();

    const { stderr } = await expectExit(0, site.upgrade(...first, '--stale-after=0s'));
    expect(stderr).toMatch(/PersistentVolumeClaim more, which only the failed revision 2 made, is kept/);
    expect(await site.claims()).toEqual(claims);
  });
});
