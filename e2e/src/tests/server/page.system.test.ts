import { once } from 'node:events';
import { expect, test } from 'vitest';
import { startBelay } from '../../harness/belay.fixture.ts';
import { busyboxImage } from '../../harness/node/cluster.ts';
import { create, fanOut, gate, pause, resourceStep, sequence } from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { testRelease } from '../helm/release.fixture.ts';
import { expectText, openTab } from './page.fixture.ts';
import { cluster, controller, namespaceWithToken, node, sh } from './server.fixture.ts';

const markup = '<img src=x onerror=alert(1)><b>bold</b>';

/** A release that waits for a Deployment whose pods are ready once the ConfigMap `migration` exists. */
function rollout() {
  const labels = { app: 'checkout' };
  const container = {
    name: 'app',
    image: busyboxImage,
    command: ['sleep', '1d'],
    envFrom: [{ configMapRef: { name: 'migration' } }],
  };
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'checkout' },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  };
  const after = (depends: string, ...names: string[]) =>
    names.map((name) => ({ name, template: name, depends }));
  const templates = {
    main: {
      dag: {
        tasks: [
          ...after('', 'settings', 'warm-cache'),
          ...after('settings && warm-cache', 'roll-out', 'announce'),
          ...after('roll-out', 'switch-traffic'),
        ],
      },
    },
    settings: create('settings'),
    'warm-cache': sh(`echo "warming 3 shards"; echo '${markup}'; echo done`),
    announce: create('announcement'),
    'roll-out': resourceStep('apply', deployment, {
      successCondition:
        'status.updatedReplicas == 2, status.readyReplicas == 2, status.conditions.#(type=="Available").status == True',
      failureCondition: 'status.conditions.#(type=="Progressing").reason == ProgressDeadlineExceeded',
    }),
    'switch-traffic': gate('settings'),
  };
  const parameters = [{ name: 'version', value: '2.14.0' }];
  return {
    entrypoint: 'main',
    arguments: { parameters },
    templates: Object.entries(templates).map(([name, body]) => ({ name, ...body })),
  };
}

test('a waiting step shows each clause with its value now, and follows the object', async () => {
  const ns = await namespaceWithToken();
  const { page, signIn, press, screenshot } = await openTab(controller.address);
  await cluster.kubectl(
    `-n ${ns.namespace} create rolebinding steps --clusterrole=edit --group=system:serviceaccounts:${ns.namespace}`,
  );
  await signIn(`Bearer ${ns.token} `);
  await expectText(page.locator('main'), `No workflows in ${ns.namespace}`);
  await screenshot('empty');
  await ns.submit('release-checkout', rollout());
  await page.getByRole('link', { name: 'release-checkout' }).click();

  const card = page.getByRole('article', { name: 'roll-out' });
  await expectText(card, /Deployment \S+\/checkout\s+1 of 3 met/);
  await expectText(
    card,
    /updatedReplicas == 2\s+2\s+status.readyReplicas == 2\s+missing\s+.*== True\s+"False"\s+Fails if.*"ReplicaSetUpdated"/s,
  );
  await screenshot('waiting');
  await press('Dark theme');
  await press('warm-cache: Succeeded');
  await expectText(page.getByRole('log'), `warming 3 shards\n${markup}\ndone`);
  await screenshot('waiting-dark');

  await page.reload();
  await expectText(page.getByRole('log'), 'warming');
  expect(
    await page.evaluate(
      '[document.documentElement.dataset.theme, document.cookie, Object.keys(localStorage)]',
    ),
  ).toEqual(['dark', '', ['belay.theme']]);
  expect(page.url()).not.toContain(ns.token);

  await ns.make('ConfigMap', 'migration');
  const next = page.getByRole('article', { name: 'switch-traffic' });
  await expectText(next, /data.state == open\s+missing/);
  await ns.setGate('settings', markup);
  await expectText(next, `"${markup}"`);
  await expectText(page.getByRole('log'), markup);
  expect(await page.locator('main img, main b').count()).toBe(0);
});

test('submit from a template, approve, stop and retry', async () => {
  const ns = await namespaceWithToken();
  const { page, signIn, press, screenshot } = await openTab(controller.address);
  const approve = {
    ...pause,
    inputs: {
      parameters: [
        {
          name: 'window',
          default: 'tonight',
          enum: ['now', 'tonight'],
          description: 'When customers may notice it',
        },
      ],
    },
    outputs: { parameters: [{ name: 'window', valueFrom: { supplied: {} } }] },
  };
  const parameters = [
    { name: 'door', description: 'The ConfigMap to wait for' },
    { name: 'tier', value: 'gold', enum: ['silver', 'gold'] },
  ];
  const spec = sequence(
    { approve, door: gate('{{workflow.parameters.door}}') },
    { arguments: { parameters } },
  );
  await ns.make(
    'WorkflowTemplate',
    'promote',
    { spec },
    { annotations: { 'workflows.argoproj.io/description': 'Promotes a build once someone agrees' } },
  );
  await ns.make('ConfigMap', 'front');
  await signIn(ns.token);
  await page.getByRole('link', { name: 'Submit from a template' }).click();
  await expectText(page.locator('main'), /promote.*You may not see this.*clusterworkflowtemplates/s);
  await screenshot('templates');
  await page.getByRole('link', { name: 'promote' }).click();
  await page.getByLabel('The ConfigMap to wait for').fill('front');
  await screenshot('submit');
  await press('Submit');

  await page.getByLabel('window').selectOption('now');
  await screenshot('approve');
  await press('Approve');
  await press('approve: Succeeded');
  await expectText(
    page.getByLabel('Details'),
    /Approved by\s+system:serviceaccount:.*Inputs\s+window\s+tonight\s+Outputs\s+window\s+now/is,
  );
  await expectText(page.getByRole('article', { name: 'door' }), `${ns.namespace}/front`);

  const confirm = async (verb: string) => {
    await press(verb);
    await screenshot('confirm');
    await press(verb, page.getByRole('dialog'));
  };
  await confirm('Stop');
  await expectText(page.getByLabel('Why it failed'), /door.*Stop/s);
  await ns.setGate('front', 'open');
  await confirm('Retry');
  await expectText(page.locator('.title'), 'Succeeded');
});

test('a message that holds HTML is shown as text, and the keyboard reaches every step', async () => {
  const ns = await namespaceWithToken();
  const { page, signIn, screenshot } = await openTab(controller.address);
  await ns.make('ConfigMap', 'door', { data: { state: markup } });
  const check = resourceStep(
    'get',
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'door' } },
    { failureCondition: 'data.state != open' },
  );
  await ns.run('fails', sequence({ first: create('first'), check, bye: create('bye') }, { onExit: 'bye' }));
  await signIn(ns.token, `workflows/${ns.namespace}/fails?tab=workflow`);
  await expectText(page.getByLabel('Why it failed'), markup);
  await page.getByRole('button', { name: 'fails: Failed' }).focus();
  for (const name of ['first', 'check', 'fails.onExit']) {
    await page.keyboard.press('ArrowDown');
    await expectText(page.locator(':focus'), name);
    await expectText(page.getByLabel('Details').locator('h2'), name);
  }
  await screenshot('failed');
  expect(await page.locator('main img, main b').count()).toBe(0);
  await ns.remove('Workflow', 'fails');
  await expectText(page.getByRole('alert'), 'has been deleted');
});

test('a user without rights is told what they lack', async () => {
  const ns = await namespaceWithToken();
  const { page, signIn, press, screenshot } = await openTab(controller.address);
  await ns.make('ConfigMap', 'door');
  await ns.submit('it', sequence({ door: gate('door') }));
  await signIn('not-a-token');
  await expectText(page.getByRole('alert'), 'does not accept these credentials');
  await screenshot('sign-in');
  await signIn(await ns.account());
  await expectText(page.getByRole('alert'), /You may not see this.*cannot list resource "workflows"/);
  await screenshot('forbidden');
  await press('Sign out');

  await ns.reaches('it', 'door');
  await signIn(await ns.account(['get'], ['workflows']), `#/workflows/${ns.namespace}/it`);
  await expectText(
    page.getByRole('article'),
    /data.state == open.*cannot be shown.*cannot get resource "configmaps"/s,
  );
  await press('Stop');
  await press('Stop', page.getByRole('dialog'));
  await expectText(page.getByRole('dialog'), 'cannot patch resource "workflows"');
});

test('a graph of 1,000 steps is drawn whole, and kept up to date', async () => {
  const ns = await namespaceWithToken();
  const { page, signIn, screenshot } = await openTab(controller.address);
  await ns.make('ConfigMap', 'door');
  await ns.submit('wide', fanOut(1000, gate('door')));
  await ns.reaches('wide', 's999');
  await signIn(ns.token, `#/workflows/${ns.namespace}/wide`);
  await expectText(page.getByLabel('Why it is waiting'), /4 of 1,000 steps.*Succeeds when/s);
  await screenshot('wide');
  await ns.setGate('door', 'open');
  await expect.poll(() => page.locator('.step.good').count(), { timeout: 120_000 }).toBe(1001);
});

test('belay dashboard opens by its link once, and pages and filters a live list', async () => {
  const ns = await namespaceWithToken();
  const add = (name: string, phase: string) =>
    ns.submit(
      name,
      sequence({ wait: pause }),
      { labels: { [instanceLabel]: 'idle', 'workflows.argoproj.io/phase': phase } },
      { status: { phase } },
    );
  await Promise.all(
    Array.from({ length: 120 }, (_, index) => add(`job-${index}`, index % 10 ? 'Succeeded' : 'Failed')),
  );
  const running = startBelay(['dashboard', '--instance-id=idle', '-o', 'json', '-n', ns.namespace], {
    kubeconfig: cluster.kubeconfig,
  });
  const { url, address } = JSON.parse(String(await once(running.child.stdout, 'data')));
  const { page, screenshot } = await openTab(address);
  await page.goto(url);
  const [pager, names] = [page.getByLabel('Pages'), new Set()];
  for (const count of ['50 shown, 70 older', '50 shown, 20 older', '20 shown']) {
    if (names.size > 0) await page.getByRole('link', { name: 'Older' }).click();
    await expectText(pager, count);
    for (const name of await page.locator('tbody th').allInnerTexts()) names.add(name);
  }
  expect(names.size).toBe(120);
  await page.getByRole('link', { name: 'Failed' }).click();
  await expectText(pager, '12 shown');
  await page.getByLabel('Name contains').fill('b-1');
  await page.keyboard.press('Enter');
  await expectText(pager, /^3 shown/);
  await Promise.all([add('other', 'Failed'), add('job-1000', 'Failed')]);
  await expectText(pager, /^4 shown/);
  await screenshot('list');

  const second = await openTab(address);
  await second.page.goto(url);
  await expectText(second.page.getByRole('alert'), 'works only once');
});

test('a stuck release shows its diagnosis, remedy and history, and none of its values', async (context) => {
  const release = await testRelease(context, 4, { kubeconfig: cluster.kubeconfig });
  const { page, signIn, screenshot } = await openTab(controller.address);
  for (const message of ['hunter2', 'hunter2-again']) await release.deploy(`--set=message=${message}`);
  await release.rewrite(1, (body) => (body.info.status = 'deployed'));
  await release.rewrite(2, (body) =>
    Object.assign(body.info, { status: 'pending-upgrade', last_deployed: '2020-01-01T00:00:00Z' }),
  );
  const viewer = await namespaceWithToken();
  await cluster.kubectl(
    `-n ${release.namespace} create rolebinding viewer --clusterrole=admin --group=system:serviceaccounts:${viewer.namespace}`,
  );
  const answers: Promise<string>[] = [];
  page.on('response', (response) => response.url().includes('/releases/') && answers.push(response.text()));
  await signIn(viewer.token, `#/releases/${release.namespace}`);
  await expectText(page.locator('tbody'), /web.*pending-upgrade/s);
  await screenshot('releases');
  await page.getByRole('link', { name: 'web' }).click();
  await expectText(
    page.locator('main'),
    /It blocks upgrades.*Remedy.*belay recover.*History.*2\s+pending-upgrade.*1\s+deployed.*last good/s,
  );
  await screenshot('release');
  expect((await Promise.all(answers)).join()).toMatch(/^(?!.*hunter2).*"history"/s);
});

test('the logs of an init container, while it runs, and of a sidecar', async () => {
  const ns = await namespaceWithToken();
  const helper = (name: string, script: string) => [{ name, ...sh(script).container }];
  const stuck = { ...sh('echo never'), initContainers: helper('fetch', 'echo fetching; sleep 1d') };
  const served = { ...sh('echo working; sleep 1d'), sidecars: helper('proxy', 'echo listening; sleep 1d') };
  const steps = [['stuck', 'served'].map((name) => ({ name, template: name }))];
  const templates = [
    { name: 'main', steps },
    { name: 'stuck', ...stuck },
    { name: 'served', ...served },
  ];
  await ns.submit('pods', { entrypoint: 'main', templates });
  const { page, signIn, press, screenshot } = await openTab(controller.address);
  await signIn(ns.token, `#/workflows/${ns.namespace}/pods`);
  await press('stuck: Pending');
  await page.getByLabel('Container').selectOption('fetch');
  await expectText(page.getByRole('log'), 'fetching');
  await press('served: Running');
  await expectText(page.getByRole('log'), 'working');
  await page.getByLabel('Container').selectOption('proxy');
  await expectText(page.getByRole('log'), 'listening');
  await screenshot('sidecar');
});

test('the API server restarts with Releases, Templates and workflows open: a notice, no actions, then recovery', async () => {
  const ns = await namespaceWithToken();
  const spec = sequence({ wait: pause });
  await ns.submit('before', spec);
  await ns.make('WorkflowTemplate', 'before', { spec });
  const open = async (fragment: string, shown: string) => {
    const tab = await openTab(controller.address);
    await tab.signIn(ns.token, `#/${fragment.replace('{ns}', ns.namespace)}`);
    await expectText(tab.page.locator('main'), shown);
    return { ...tab, shown, main: tab.page.locator('main') };
  };
  const [one, ...lists] = await Promise.all([
    open('workflows/{ns}/before', 'Approve'),
    open('releases/{ns}', 'No releases'),
    open('templates/{ns}', 'before'),
    open('workflows/{ns}', 'before'),
  ]);
  await node.killApiServer();
  for (const { main, shown } of [one, ...lists])
    await expectText(main, new RegExp(`Reconnecting.*out of date.*${shown}`, 's'));
  expect(await one.main.locator('.buttons button:enabled').count()).toBe(0);
  await one.screenshot('reconnecting');
  await node.startApiServer();
  await ns.submit('after', spec);
  await ns.make('WorkflowTemplate', 'after', { spec });
  for (const [index, { main }] of lists.entries())
    await expectText(main, index === 0 ? /^(?!.*Reconnecting).*No releases/s : /^(?!.*Reconnecting).*after/s);
  await one.press('Approve');
  await expectText(one.page.locator('.title'), 'Succeeded');
});
