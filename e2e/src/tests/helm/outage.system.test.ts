import { setTimeout as sleep } from 'node:timers/promises';
import { startSandbox, type Sandbox } from '@belay/sandbox';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, withObjects, writeChart } from './chart.fixture.ts';
import { eventually, expectExit, isRunning, leasePath, openSite } from './site.fixture.ts';
import { first, second } from './stuck.fixture.ts';

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox()));
afterAll(() => sandbox.stop());

test('an outage longer than the Lease ends no Helm, and lets no contender in', async (context) => {
  const runs = await Promise.all(
    helmMajors.map(async (major) => {
      const site = await openSite(context, major, sandbox);
      const holder = site.startUpgrade(...first, ...gateAt(1));
      await site.atGate();
      const contender = site.startUpgrade(...second, '--stale-after=0s');
      await contender.says(/waiting: another Belay/);
      return { site, holder, contender, helm: site.helmPid(), lease: (await site.api(leasePath)).spec };
    }),
  );

  await sandbox.killApiServer();
  await sleep(Math.max(...runs.map(({ lease }) => lease.leaseDurationSeconds)) * 1200);
  await sandbox.startApiServer();

  await Promise.all(
    runs.map(async ({ site, holder, contender, helm, lease }) => {
      const { renewTime } = (await site.api(leasePath)).spec;
      await eventually(async () => expect((await site.api(leasePath)).spec.renewTime).not.toBe(renewTime));
      expect((await site.api(leasePath)).spec.holderIdentity).toBe(lease.holderIdentity);
      expect(await isRunning(helm)).toBe(true);

      await site.openGate();
      await expectExit(0, holder.ended);
      await expectExit(0, contender.ended);
      expect(await site.history()).toEqual(['superseded', 'deployed']);
      expect(await site.message()).toBe('v2');
    }),
  );
});

test('a Helm that gives up in an outage is followed by one more, however long it lasts', async (context) => {
  const sites = await Promise.all(helmMajors.map((major) => openSite(context, major, sandbox)));
  await Promise.all(sites.map((site) => site.deploy(...first)));
  const latecomer = await openSite(context, 3, sandbox);
  const flags = [...second, ...gateAt(2), '--attempts=2', '-o', 'json'];
  const runs = sites.map((site) => ({ site, upgrade: site.startUpgrade(...flags) }));
  await Promise.all(sites.map((site) => site.atGate()));
  const claims = await Promise.all(sites.map((site) => site.claims()));

  await sandbox.killApiServer();
  for (const site of sites) process.kill(site.helmPid(), 'SIGTERM');
  await Promise.all(runs.map(({ upgrade }) => upgrade.says(/waiting for the API server/)));
  const impatient = await expectExit(1, latecomer.upgrade('--deadline=1s'));
  await sandbox.startApiServer();

  expect(impatient.stderr).toMatch(/not ready by the deadline of 1s.*Run the same command again/);
  for (const { site, upgrade } of runs) {
    expect((await expectExit(0, upgrade.ended)).json()).toMatchObject({ attempts: 2, cleared: [2] });
    expect(await site.history()).toEqual(['superseded', 'failed', 'deployed']);
  }
  expect(await Promise.all(sites.map((site) => site.claims()))).toEqual(claims);
});

test.for(helmMajors)('Helm %i upgrades beside an unavailable APIService', async (major, context) => {
  const site = await openSite(context, major, sandbox);
  await site.deploy();
  const group = `helm${major}.belay.test`;
  const services = '/apis/apiregistration.k8s.io/v1/apiservices';
  await site.create(services, {
    metadata: { name: `v1.${group}` },
    spec: {
      group,
      version: 'v1',
      service: { name: 'absent', namespace: site.namespace },
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  await eventually(async () =>
    expect((await site.api(`${services}/v1.${group}`)).status.conditions).toMatchObject([
      { status: 'False' },
    ]),
  );

  const { stderr } = await expectExit(0, site.upgrade('--set=message=v2', '--wait'));
  expect(stderr).toContain(`warning: the APIService v1.${group} is unavailable`);
  expect(await site.message()).toBe('v2');
  await expectExit(0, site.belay(['releases', '-A']));

  const widget = { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' } };
  const needy = await expectExit(1, site.upgrade(withObjects(widget), '--attempts=2'));
  expect(needy.stderr).toMatch(/gave up after 2 attempts.*no matches for kind/);

  const gated = `{{ if .Capabilities.APIVersions.Has "${group}/v1" }}# autoscaling{{ end }}`;
  writeChart(site.chart, '2.0.0', { 'templates/gated.yaml': gated });
  const blind = await expectExit(1, site.upgrade('--attempts=1'));
  expect(blind.stderr).toMatch(
    /is unavailable, and the chart would render as if.*kubectl describe apiservice/,
  );
  expect(await site.history()).toEqual(['superseded', 'deployed']);
});
