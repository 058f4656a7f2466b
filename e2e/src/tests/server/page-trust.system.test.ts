// The page acts only on what it shows, and shows only what is so. None of this needs a pod.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { expectExit, until } from '../../harness/assertions.fixture.ts';
import { fileWith, start, startBelay } from '../../harness/belay.fixture.ts';
import { nodeOf } from '../../harness/namespace.fixture.ts';
import { configMap, gate, pause, resourceStep, sequence } from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { testRelease } from '../helm/release.fixture.ts';
import { expectText, openTab } from './page.fixture.ts';
import { address, cluster, holdRequest, team } from './team.fixture.ts';

const answererOf = (workflow: object, step: string) =>
  nodeOf(workflow, step).inputs?.parameters.find(({ name = '' }) => name === 'belay/answered-by')?.value;
const parametersOf = ({ status }: ReturnType<typeof Object>) =>
  Object.fromEntries(
    status.storedWorkflowTemplateSpec.arguments.parameters.map(({ name = '', value = '' }) => [name, value]),
  );

const environments = ['staging', 'production'];

/** A spec that calls one template for each environment, which makes two steps named `confirm`. */
function confirmInEachEnvironment(confirm: object) {
  const templates = [
    { name: 'main', dag: { tasks: environments.map((name) => ({ name, template: 'deploy' })) } },
    { name: 'deploy', steps: [[{ name: 'confirm', template: 'ask' }]] },
    { name: 'ask', ...confirm },
  ];
  return { entrypoint: 'main', templates };
}

describe('it acts on the right thing', () => {
  test('two gates in a row: a double click on Approve approves only the first', async () => {
    const ns = await team();
    await ns.submit('release', sequence({ staging: pause, production: pause }));
    const { page, press, screenshot } = await ns.open('workflows', 'release');
    await press('Approve');
    // The second click of a slow double click lands on the next gate, as soon as that is drawn.
    await page.evaluate(`new Promise((clicked) => {
      const tick = setInterval(() => {
        const button = document.querySelector('article[aria-label=production] button.primary');
        if (button) clicked([button.click(), clearInterval(tick)]);
      }, 5);
    })`);
    const approve = page
      .getByRole('article', { name: 'production' })
      .getByRole('button', { name: 'Approve' });
    await approve.click({ trial: true });
    await approve.dispatchEvent('click', { detail: 2 });
    await expectText(page.locator('main'), `staging was approved by ${ns.user}`);
    await screenshot('gates');

    // Lifting a suspension approves nothing either.
    for (const verb of ['Suspend', 'Resume']) {
      await press(verb);
      await press(verb, page.getByRole('dialog'));
    }
    await expectText(page.locator('.title'), /Awaiting approval/);
    const stored = await ns.find('Workflow', 'release');
    expect([answererOf(stored, 'staging'), nodeOf(stored, 'production').phase]).toEqual([ns.user, 'Running']);
  });

  test('one gate in two environments: each card says which it is', async () => {
    const ns = await team();
    await ns.submit('release', confirmInEachEnvironment(pause));
    const { page, press, screenshot } = await ns.open('workflows', 'release');
    await press('Approve', page.getByRole('article', { name: 'staging › confirm' }));
    await expectText(page.locator('main :focus'), `staging › confirm was approved by ${ns.user}`);
    await expectText(page.getByRole('article'), /^production › confirm/);
    await page.getByRole('link', { name: 'Timeline' }).click();
    for (const name of environments)
      await expectText(page.getByLabel('Timeline'), new RegExp(`${name} ›\\s+confirm`));
    await screenshot('timeline-nested');
  });

  test('a workflow is deleted and another takes its name: no control reaches the new one', async () => {
    const ns = await team();
    const spec = sequence({ approve: pause });
    const { uid } = (await ns.submit('same', spec)).metadata;
    const { page, press, screenshot } = await ns.open('workflows', 'same');
    const held = await holdRequest(page, '**/set');
    await press('Approve');
    await held.arrived;
    await ns.remove('Workflow', 'same');
    await expectText(page.getByRole('alert'), 'has been deleted');
    expect(await page.locator('main button').count()).toBe(0);
    await ns.submit('same', spec);
    await ns.reaches('same', 'approve');
    expect(await held.release()).toBe(409);
    await expectText(page.getByRole('alert'), 'another has been created');
    expect(await page.locator('main button').count()).toBe(0);
    await screenshot('replaced');

    const statuses = ['suspend', 'resume', 'stop', 'terminate', 'retry', 'resubmit'].map(
      async (verb) => (await ns.call(`PUT workflows/{ns}/same/${verb}`, { uid })).status,
    );
    expect(await Promise.all(statuses)).toEqual([409, 409, 409, 409, 409, 404]);
    await page.getByRole('link', { name: 'Open the new workflow' }).click();
    await expectText(page.locator('.title'), /Awaiting approval/);
  });

  test('belay dashboard --context: the page and a copied remedy name the context and the kubeconfig', async (context) => {
    const release = await testRelease(context, 4, { driver: 'configmap' });
    await release.deploy();
    await release.rewrite(1, (body) => (body.info.status = 'uninstalling'));
    const config = JSON.parse(readFileSync(inject('kubeconfig'), 'utf8'));
    const contexts = [{ ...config.contexts[0], name: 'prod' }];
    const kubeconfig = fileWith(JSON.stringify({ ...config, contexts, 'current-context': '' }), "it's; prod");
    const { child } = startBelay(['dashboard', '--context=prod', '-o', 'json'], { kubeconfig });
    const printed = JSON.parse(String(await once(child.stdout, 'data')));
    const { page, signIn, screenshot } = await openTab(printed.address);
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await signIn(printed.secret, `#/releases/${release.namespace}/web`);
    await expectText(page.getByRole('banner'), `Context prod in ${kubeconfig}`);
    await page.getByRole('button', { name: 'Copy' }).first().click();
    await page.getByRole('button', { name: 'Copied' }).waitFor();
    await screenshot('remedy');

    const command = String(await page.evaluate('navigator.clipboard.readText()'));
    expect(command).toMatch(/^HELM_DRIVER=configmap helm uninstall web .*--kube-context prod$/);
    const env = { PATH: inject('helm')[4] + delimiter + process.env.PATH, HOME: dirname(kubeconfig) };
    await expectExit(0, start('sh', ['-c', command], { env, kubeconfig: '/dev/null' }).ended);
    expect(await release.history()).toEqual([]);
  });

  test('the submit form: an emptied default and a changed template leave the run with what the form showed', async () => {
    const ns = await team();
    const specWith = (...more: object[]) =>
      sequence(
        { wait: pause },
        { arguments: { parameters: [{ name: 'flags', default: '--all' }, ...more] } },
      );
    const change = (...more: object[]) => ns.patch('WorkflowTemplate', 'deploy', { spec: specWith(...more) });
    await ns.make('WorkflowTemplate', 'deploy', { spec: specWith({ name: 'target', value: 'staging' }) });
    const { page, press, screenshot } = await ns.open('templates', 'deploy');
    await page.getByLabel('flags').fill('');

    await change({ name: 'target', value: 'staging' }, { name: 'wipe', value: 'true' });
    await press('Submit');
    await expectText(page.getByRole('alert'), 'no longer matches this form');
    await screenshot('template-changed');
    const held = await holdRequest(page, '**/submit');
    await change({ name: 'target', value: 'staging' });
    await press('Submit');
    await held.arrived;
    await change({ name: 'target', value: 'prod' });
    expect(await held.release()).toBe(409);
    expect(await ns.names('Workflow')).toEqual([]);

    await press('Submit');
    await expectText(page.locator('.title'), /Awaiting approval/);
    expect((await ns.list('Workflow')).map(parametersOf)).toEqual([{ flags: '', target: 'staging' }]);

    await page.goBack();
    await page.getByLabel('target').waitFor();
    await change({ name: 'wipe', value: 'true' });
    await press('Submit');
    await press('Load the new version');
    expect(await page.getByLabel('wipe').inputValue()).toBe('true');
  });

  test('an enum with an empty value, and a template with no entrypoint, are blank and required choices', async () => {
    const ns = await team();
    const choice = { value: '', enum: ['prod', 'staging'] };
    const ask = {
      ...pause,
      inputs: { parameters: [{ name: 'ticket' }, { name: 'region', default: 'eu' }] },
    };
    const confirm = {
      ...pause,
      inputs: { parameters: [{ name: 'where', ...choice }] },
      outputs: { parameters: [{ name: 'where', valueFrom: { supplied: {} } }] },
    };
    const { templates } = sequence({ ask, confirm });
    const spec = {
      templates: templates.slice(1),
      arguments: { parameters: [{ name: 'target', ...choice }] },
    };
    await ns.make('WorkflowTemplate', 'library', { spec });
    const { page, press, screenshot } = await ns.open('templates', 'library');
    const expectBlank = async (label: string) => {
      const field = page.getByRole('combobox', { name: label });
      expect(await field.inputValue()).toBe('');
      expect(await field.and(page.locator(':invalid')).count()).toBe(1);
      return field;
    };
    await (await expectBlank('Entrypoint')).selectOption('ask');
    await (await expectBlank('target')).selectOption('staging');
    await page.getByLabel('ticket').fill('OPS-1');
    await screenshot('entrypoint');
    await press('Submit');
    await expectText(page.getByLabel('Details'), /target\s+staging\s+ticket\s+OPS-1\s+region\s+eu/);

    await ns.submit('gate', sequence({ confirm }));
    await page.goto(`${address}/#/workflows/${ns.namespace}/gate`);
    await (await expectBlank('where')).selectOption('staging');
    await press('Approve');
    expect(nodeOf(await ns.ended('gate'), 'confirm').outputs.parameters[0].value).toBe('staging');
  });
});

test('a gate records the caller who answered it, whatever the request claims', async () => {
  const ns = await team();
  await ns.submit('it', sequence({ a: pause, b: pause, c: pause }));
  const message = 'Marked Succeeded by: map[User:someone-else]';
  for (const [step, verb, body] of [
    ['a', 'set', { phase: 'Succeeded', message, user: 'someone-else' }],
    ['b', 'resume', {}],
    ['c', 'stop', { message }],
  ] as const) {
    await until(async () => (await ns.reaches('it', step)).metadata.labels['belay/awaiting-approval']);
    await ns.call(`PUT workflows/{ns}/it/${verb}`, { ...body, nodeFieldSelector: `displayName=${step}` });
  }
  const ended = await ns.ended('it');
  expect(['a', 'b', 'c'].map((step) => answererOf(ended, step))).toEqual([ns.user, ns.user, ns.user]);
  expect(ended.metadata.labels).not.toHaveProperty('belay/awaiting-approval');
});

describe('it says what is so', () => {
  test('a loop with retries: "Why it failed" names the cause, and no recovered or tolerated failure', async () => {
    const ns = await team();
    await ns.make('ConfigMap', 'there');
    const read = (name: string) => resourceStep('get', configMap(name));
    const shard = {
      name: 'shard',
      inputs: { parameters: [{ name: 'failures' }] },
      retryStrategy: { limit: 2, retryPolicy: 'Always' },
      ...read(`{{= asInt(retries) < asInt(inputs.parameters.failures) ? 'absent' : 'there' }}`),
    };
    const migrate = {
      name: 'migrate-the-customer-database',
      template: 'shard',
      arguments: { parameters: [{ name: 'failures', value: '{{item}}' }] },
      withItems: [9, 1, 2, 2],
    };
    const fails = (name: string, more = {}) => ({ name, template: 'fails', ...more });
    const tolerated = fails('tolerated', { continueOn: { failed: true, error: true } });
    const tasks = [
      tolerated,
      { name: 'loop', template: 'loop' },
      { name: 'handles', template: 'handles' },
      fails('z-last-cause'),
    ];
    const handles = [
      fails('handled'),
      { name: 'handler', template: 'works', depends: 'handled.Failed || handled.Errored' },
      fails('a-cause'),
      fails('another-cause'),
      { name: 'omitted', template: 'works', depends: 'another-cause' },
    ];
    const templates = [
      { name: 'main', dag: { tasks } },
      { name: 'loop', steps: [[{ ...tolerated, name: 'earlier' }], [migrate, tolerated]] },
      { name: 'handles', dag: { tasks: handles } },
      shard,
      { name: 'fails', ...read('absent') },
      { name: 'works', ...read('there') },
    ];
    await ns.run('loop', { entrypoint: 'main', onExit: 'fails', templates });
    const { page, screenshot } = await ns.open('workflows', 'loop');
    const why = page.getByLabel('Why it failed');
    await expectText(why, /^Why it failed\n.*absent/s);
    expect((await why.locator('header button').allInnerTexts()).toSorted()).toEqual([
      'handles › a-cause',
      'handles › another-cause',
      'loop › migrate-the-customer-database(0:9), attempt 3',
      'z-last-cause',
    ]);
    await expectText(page.getByLabel('Its exit handler failed too'), /loop\.onExit.*absent/s);
    await screenshot('causes');
  });

  test('two people answer a gate at once: the one who lost is told', async () => {
    const ns = await team();
    await ns.submit('race', sequence({ gate: pause }));
    const second = await ns.account('second');
    const [winner, loser] = await Promise.all([
      ns.open('workflows', 'race'),
      ns.open('workflows', 'race', second),
    ]);
    const held = await holdRequest(loser.page, '**/set');
    await loser.press('Approve');
    await winner.press('Reject');
    await expectText(loser.page.getByLabel('Why it failed'), `It was rejected by ${ns.user}`);
    expect(await held.release()).toBe(409);
    await expectText(loser.page.getByRole('alert'), new RegExp(`was not taken.*rejected by ${ns.user}`));
    expect(await winner.page.getByRole('alert').count()).toBe(0);
    await loser.screenshot('lost');
  });

  test('rights are removed, or the token stops working: the data goes, and the sign-in form comes', async () => {
    const ns = await team();
    await ns.submit('private', sequence({ gate: pause }));
    const revoked = await ns.open('workflows', 'private', await ns.account('revoked'));
    await expectText(revoked.page.locator('main'), 'Awaiting approval');
    // As at its expiry, Kubernetes then answers the token with 401, once it has left its cache.
    await ns.remove('ServiceAccount', 'revoked');

    const tabs = await Promise.all([ns.open('workflows', 'private'), ns.open('workflows')]);
    const expectEach = (text: RegExp) =>
      Promise.all(tabs.map(({ page }) => expectText(page.locator('main'), text)));
    await expectEach(/private.*Awaiting approval/s);
    for (const { metadata, subjects } of await ns.list('RoleBinding'))
      if (subjects[0].name === 'operator') await ns.remove('RoleBinding', metadata.name);
    await expectEach(/You may not see this.*Sign in as someone else/s);
    for (const { page } of tabs)
      expect(await page.locator('tbody, article, .step, .title button').count()).toBe(0);
    await tabs[0].screenshot('rights-removed');

    // A passing 403 leaves no trace.
    await ns.grant('operator', ['*'], ['*']);
    await expectEach(/^(?!.*You may not).*private.*Awaiting approval/s);
    await expectText(
      revoked.page.locator('main'),
      /^(?!.*private).*does not accept these credentials.*Kubernetes token/s,
    );
  });

  test('a passing 404 does not freeze a view', async () => {
    const ns = await team();
    const tabs = await Promise.all([ns.open('templates', 'late'), ns.open('workflows', 'late')]);
    for (const { page } of tabs) await expectText(page.getByRole('alert'), 'Not found');
    const spec = sequence({ gate: pause });
    await Promise.all([ns.make('WorkflowTemplate', 'late', { spec }), ns.submit('late', spec)]);
    for (const { page } of tabs)
      await expectText(page.locator('main'), /^(?!.*Not found).*(Submit|Approve)/s);
  });

  test('a release blocked by a removed API is marked in the list', async (context) => {
    const release = await testRelease(context, 4);
    await release.deploy();
    const gone = '---\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: old}\n';
    await release.rewrite(1, (body) => (body.manifest += gone));
    const ns = await team();
    await cluster.kubectl(
      `-n ${release.namespace} create rolebinding operator --clusterrole=cluster-admin --user=${ns.user}`,
    );
    const { page, signIn, screenshot } = await openTab(address);
    await signIn(ns.token, `#/releases/${release.namespace}`);
    await expectText(page.locator('tbody .badge.bad'), 'deployed, blocked');
    await screenshot('blocked');

    await release.rewrite(1, (body) => {
      body.manifest = body.manifest.replace(gone, '');
      body.info.status = 'failed';
    });
    await page.getByRole('link', { name: 'web' }).click();
    const copy = page.getByRole('button', { name: 'Copy' }).first();
    expect(await copy.isDisabled()).toBe(true);
    await page.getByLabel('The chart and the values').fill('./web -f prod.yaml');
    await expectText(
      page.locator('.command code'),
      `belay upgrade web ./web -f prod.yaml -n ${release.namespace}`,
    );
    expect(await copy.isDisabled()).toBe(false);
    await screenshot('remedy-chart');
  });

  test('a workflow that no controller has taken is under Pending', async () => {
    const ns = await team();
    await ns.submit('untaken', sequence({ gate: pause }), { labels: { [instanceLabel]: 'nobody' } });
    const { child } = startBelay(['dashboard', '--instance-id=nobody', '-o', 'json'], {
      kubeconfig: cluster.kubeconfig,
    });
    const printed = JSON.parse(String(await once(child.stdout, 'data')));
    const { page, signIn, screenshot } = await openTab(printed.address);
    await signIn(printed.secret, `#/workflows/${ns.namespace}?phase=Running`);
    await expectText(page.locator('main'), 'No workflow matches');
    await page.getByRole('link', { name: 'Pending' }).click();
    await page.getByRole('link', { name: 'untaken' }).click();
    await expectText(page.locator('main'), 'check that a controller runs');
    await screenshot('untaken');
  });
});

test("filters ignore case, find approvals and survive a change of namespace, and Argo's links lead to them", async () => {
  const ns = await team();
  const long = 'checkout-release-to-production-europe-west-after-the-freeze';
  await ns.submit(long, sequence({ gate: pause }));
  await ns.submit('checkout-timed', sequence({ nap: { suspend: { duration: '1h' } } }));
  await ns.submit('other', sequence({ gate: pause }));
  const { id } = nodeOf(await ns.reaches(long, 'gate'), 'gate');
  await ns.reaches('checkout-timed', 'nap');
  const { page, signIn, screenshot } = await openTab(address);
  const expectNames = (...names: string[]) =>
    expect
      .poll(async () => (await page.locator('tbody th').allInnerTexts()).toSorted(), { timeout: 60_000 })
      .toEqual(names);
  await signIn(ns.token, 'workflows/elsewhere?phase=Running&phase=Pending&namePrefix=CheckOut');
  await page.getByLabel('Namespace').fill(ns.namespace.toUpperCase());
  await page.keyboard.press('Enter');
  await expectNames(long, 'checkout-timed');
  await screenshot('filtered');
  await page.getByRole('link', { name: 'Awaiting approval' }).click();
  await expectNames(long);

  await page.goto(`${address}/workflows/${ns.namespace}/${long}?tab=workflow&nodeId=${id}`);
  await expectText(page.getByLabel('Details').locator('h2'), /^gate$/);
  await page.goto(`${address}/login`);
  expect(page.url()).toBe(`${address}/`);
  for (const path of [
    'workflows',
    'workflows/',
    `workflows/${ns.namespace}/`,
    `workflows?namespace=${ns.namespace}`,
  ]) {
    await page.goto(`${address}/${path}`);
    expect(page.url()).toBe(`${address}/#/workflows/${path.includes(ns.namespace) ? ns.namespace : ''}`);
  }
});

test('a timed suspend does not look like a gate, and a workflow that is being stopped says so', async () => {
  const ns = await team();
  await ns.make('ConfigMap', 'door');
  const nap = {
    inputs: { parameters: [{ name: 'time', value: '1h' }] },
    suspend: { duration: '{{inputs.parameters.time}}' },
  };
  await ns.submit('naps', sequence({ nap, bye: gate('door') }, { onExit: 'bye' }));
  const { page, press, screenshot } = await ns.open('workflows', 'naps');
  await expectText(page.getByRole('article', { name: 'nap' }), /^(?!.*Approve).*pauses for 1h/s);
  await screenshot('timed');
  await press('Stop');
  await press('Stop', page.getByRole('dialog'));
  await expectText(page.locator('.title'), /Stopping/);
  await screenshot('stopping');
});

test('a lock names the steps that its holder is inside, and says once what could not be seen', async () => {
  const ns = await team();
  await ns.submit(
    'release',
    confirmInEachEnvironment({ ...pause, synchronization: { mutexes: [{ name: 'deploys' }] } }),
  );
  await ns.when('release', ({ status }) => status.synchronization?.mutex.waiting?.length);
  await ns.make('ServiceAccount', 'viewer');
  await ns.grant('viewer', ['list'], ['workflows']);
  const { page } = await ns.open('locks', '', (await ns.kubectl('create token viewer')).trim());
  const main = page.locator('main');
  for (const name of environments) await expectText(main, `release › ${name} › confirm`);
  expect((await main.innerText()).match(/may not list the pods/g)).toHaveLength(1);
});
