import { setTimeout as sleep } from 'node:timers/promises';
import { startSandbox, type Sandbox } from '@belay/sandbox';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, withObjects, writeChart } from './chart.fixture.ts';
import { isRunning, leasePath, testRelease } from './release.fixture.ts';
import { first, second } from './stuck.fixture.ts';

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox()));
afterAll(() => sandbox.stop());

test('an outage longer than the Lease ends no Helm, and lets no contender in', async (context) => {
  const runs = await Promise.all(
    helmMajors.map(async (major) => {
      const release = await testRelease(context, major, sandbox);
      const holder = release.startUpgrade(...first, ...gateAt(1));
      await release.atGate();
      const contender = release.startUpgrade(...second, '--stale-after=0s');
      await contender.waitForLog(/waiting: another Belay/);
      return {
        release,
        holder,
        contender,
        helm: release.helmPid(),
        lease: (await release.api(leasePath)).spec,
      };
    }),
  );

  await sandbox.killApiServer();
  await sleep(Math.max(...runs.map(({ lease }) => lease.leaseDurationSeconds)) * 1200);
  await sandbox.startApiServer();

  await Promise.all(
    runs.map(async ({ release, holder, contender, helm, lease }) => {
      const { renewTime } = (await release.api(leasePath)).spec;
      await eventually(async () => expect((await release.api(leasePath)).spec.renewTime).not.toBe(renewTime));
      expect((await release.api(leasePath)).spec.holderIdentity).toBe(lease.holderIdentity);
      expect(await isRunning(helm)).toBe(true);

      await release.openGate();
      await expectExit(0, holder.ended);
      await expectExit(0, contender.ended);
      expect(await release.history()).toEqual(['superseded', 'deployed']);
      expect(await release.message()).toBe('v2');
    }),
  );
});

test('a Helm that gives up in an outage is followed by one more, however long it lasts', async (context) => {
  const releases = await Promise.all(helmMajors.map((major) => testRelease(context, major, sandbox)));
  await Promise.all(releases.map((release) => release.deploy(...first)));
  const latecomer = await testRelease(context, 3, sandbox);
  const flags = [...second, ...gateAt(2), '--attempts=2', '-o', 'json'];
  const runs = releases.map((release) => ({ release, upgrade: release.startUpgrade(...flags) }));
  await Promise.all(releases.map((release) => release.atGate()));
  const claims = await Promise.all(releases.map((release) => release.claims()));

  await sandbox.killApiServer();
  for (const release of releases) process.kill(release.helmPid(), 'SIGTERM');
  await Promise.all(runs.map(({ upgrade }) => upgrade.waitForLog(/waiting for the API server/)));
  const impatient = await expectExit(1, latecomer.upgrade('--deadline=1s'));
  await sandbox.startApiServer();

  expect(impatient.stderr).toMatch(/not ready by the deadline of 1s.*Run the same command again/);
  for (const { release, upgrade } of runs) {
    expect((await expectExit(0, upgrade.ended)).json()).toMatchObject({ attempts: 2, cleared: [2] });
    expect(await release.history()).toEqual(['superseded', 'failed', 'deployed']);
  }
  expect(await Promise.all(releases.map((release) => release.claims()))).toEqual(claims);
});

test.for(helmMajors)('Helm %i upgrades beside an unavailable APIService', async (major, context) => {
  const release = await testRelease(context, major, sandbox);
  await release.deploy();
  const group = `helm${major}.belay.test`;
  const services = '/apis/apiregistration.k8s.io/v1/apiservices';
  await release.create(services, {
    metadata: { name: `v1.${group}` },
    spec: {
      group,
      version: 'v1',
      service: { name: 'absent', namespace: release.namespace },
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  await eventually(async () =>
    expect((await release.api(`${services}/v1.${group}`)).status.conditions).toMatchObject([
      { status: 'False' },
    ]),
  );

  const { stderr } = await expectExit(0, release.upgrade('--set=message=v2', '--wait'));
  expect(stderr).toContain(`warning: the APIService v1.${group} is unavailable`);
  expect(await release.message()).toBe('v2');
  await expectExit(0, release.belay(['releases', '-A']));

  const widget = { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' } };
  const needy = await expectExit(1, release.upgrade(withObjects(widget), '--attempts=2'));
  expect(needy.stderr).toMatch(/gave up after 2 attempts.*no matches for kind/);

  const gated = `{{ if .Capabilities.APIVersions.Has "${group}/v1" }}# autoscaling{{ end }}`;
  writeChart(release.chart, '2.0.0', { 'templates/gated.yaml': gated });
  const blind = await expectExit(1, release.upgrade('--attempts=1'));
  expect(blind.stderr).toMatch(
    /is unavailable, and the chart would render as if.*kubectl describe apiservice/,
  );
  expect(await release.history()).toEqual(['superseded', 'deployed']);
});
