import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { eventually } from '../../harness/assertions.fixture.ts';
import { argo, nodeOf } from '../../harness/namespace.fixture.ts';
import { pause, sequence } from '../../harness/specs.fixture.ts';
import {
  configure,
  cookies,
  manyGroups,
  clearedTab,
  origin,
  own,
  provider,
  replicas,
  runExample,
  siblingOrigin,
  team,
} from './installation.fixture.ts';
import { clientSecret } from './provider.fixture.ts';

const workflows = `/api/v1/workflows/${team.namespace}`;
const list = `#/workflows/${team.namespace}`;
const manifest = (name: string) =>
  JSON.stringify({ workflow: { metadata: { name }, spec: sequence({ gate: pause }) } });

/** Straight to a replica, as a copied cookie would be used. `request` is a path, after a method unless that is GET. */
function call(request: string, headers: Record<string, string>, { body = '', replica = 0 } = {}) {
  const [path = '', method = 'GET'] = request.split(' ').toReversed();
  return fetch(`${replicas[replica]?.address}${path}`, { method, headers, ...(body && { body }) });
}

const logs = () => replicas.map((each) => each.log()).join('');
const userInfo = async (cookie: string) => Object(await (await call('/api/v1/userinfo', { cookie })).json());

/** Resolves once the stream is open. `error` is its last event. */
async function openStream(cookie: string) {
  const response = await call(`/api/v1/workflow-events/${team.namespace}`, { cookie }, { replica: 1 });
  expect(response.status).toBe(200);
  return { error: response.text().then((text) => JSON.parse(text.trim().split('\n').at(-1) ?? '').error) };
}

test('a person with 500 groups signs in, sees live updates, approves by name, and signs out everywhere', async () => {
  const { page, signIn, sessionCookie, shows, screenshots } = await clearedTab();
  await page.goto(origin);
  await shows('Sign in with single sign-on');
  await screenshots('sign-in');
  const cookie = await signIn('alice', list);
  expect(page.url()).toBe(`${origin}/${list}`);
  expect(await sessionCookie()).toMatchObject({
    name: expect.stringMatching(/^__Host-/),
    value: expect.stringMatching(/^.{45}$/),
    httpOnly: true,
    secure: true,
    sameSite: 'Strict',
  });
  expect(await userInfo(cookie)).toEqual({
    issuer: 'argo-server',
    subject: 'id|alice',
    email: 'alice@example.com',
    emailVerified: true,
    groups: manyGroups,
    serviceAccountNamespace: own.namespace,
    serviceAccountName: 'operators',
  });
  const stored = JSON.stringify(await own.list('ConfigMap', 'belay/session'));
  expect(stored).toContain('"version":"1"');
  for (const secret of [cookie.slice(-43), 'operators']) expect(stored).not.toContain(secret);

  expect((await call(`POST ${workflows}`, { cookie, origin }, { body: manifest('release') })).status).toBe(
    200,
  );
  await page.getByRole('link', { name: 'release', exact: true }).click();
  await page.getByRole('button', { name: 'Approve', exact: true }).first().click();
  const ended = await team.ended('release');
  expect(JSON.stringify(nodeOf(ended, 'gate'))).toContain('alice@example.com');
  expect(ended.metadata.labels).toMatchObject({
    [`${argo}/creator`]: 'id-alice',
    [`${argo}/creator-email`]: 'alice.at.example.com',
    [`${argo}/creator-preferred-username`]: 'alice',
  });
  await shows('was approved by alice@example.com');
  await screenshots('signed-in');
  // The controller may read every namespace, and the person's account may not.
  expect(await (await call(`/api/v1/workflows/${own.namespace}`, { cookie })).text()).toMatch(
    /forbidden.*:operators/,
  );

  const stream = await openStream(cookie);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await shows('Sign in with single sign-on');
  for (const replica of [0, 1]) expect((await call(workflows, { cookie }, { replica })).status).toBe(401);
  expect(await sessionCookie()).toBeUndefined();
  expect(await stream.error).toMatchObject({ http_code: 401, message: expect.stringContaining('has ended') });
});

test('with a session, the browser downloads an artifact by itself, and not through the page', async () => {
  const { page, signIn } = await clearedTab();
  const artifacts = [{ name: 'notes', path: '/notes', raw: { data: 'release notes' } }];
  const nodes = { it: { id: 'it', name: 'notes', type: 'Pod', phase: 'Succeeded', outputs: { artifacts } } };
  const status = { phase: 'Succeeded', finishedAt: '2026-01-01T00:00:00Z', nodes };
  await team.submit('notes', sequence({ gate: pause }), {}, { status });
  await signIn('alice', `${list}/notes?view=artifacts`);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download' }).click(),
  ]);
  expect(download.url()).toContain(`${origin}/artifact-files/`);
  expect(String(await buffer(await download.createReadStream()))).toBe('release notes');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByText('Sign in with single sign-on').waitFor();
});

test('a sign-in that fails says why, and leaves no session', async () => {
  const { page, trySignIn, sessionCookie, shows, screenshots } = await clearedTab();
  await trySignIn('nobody');
  await shows("The identity provider did not sign you in: 'unknown user'.");
  await screenshots('provider-refuses');

  const callback = page.waitForRequest(/oauth2\/callback\?code=/);
  await trySignIn('dave', list);
  await shows('No rule gives dave@example.com access to Belay.');
  expect(page.url()).toBe(`${origin}/${list}`);
  await screenshots('no-rule');

  await page.goto((await callback).url());
  await shows('This sign-in has expired, or did not begin in this browser.');
  await screenshots('stale-attempt');
  expect(await sessionCookie()).toBeUndefined();
  expect(await own.list('ConfigMap', 'belay/session=dave.at.example.com')).toEqual([]);
});

test('a sign-in returns only to the dashboard, and a sibling subdomain cannot use the session', async () => {
  const { page, answerProvider, sessionCookie, shows } = await clearedTab();
  await page.goto(`${origin}/oauth2/redirect?redirect=${encodeURIComponent(`${siblingOrigin}/blank`)}`);
  await answerProvider('bob');
  await shows('bob@example.com');
  expect(page.url()).toBe(`${origin}/#/`);

  await page.goto(`${siblingOrigin}/blank`);
  const requests: unknown[] = [];
  // Chromium withholds the answer from the page, so it is read from the browser's own record.
  const devTools = await page.context().newCDPSession(page);
  await devTools.send('Network.enable');
  devTools.on('Network.requestWillBeSentExtraInfo', ({ headers }) => requests.push(headers));
  const status = new Promise((resolve) => {
    devTools.on('Network.responseReceivedExtraInfo', ({ statusCode }) => resolve(statusCode));
  });
  await page.evaluate(
    ({ url, body }) =>
      fetch(url, { method: 'POST', body, mode: 'no-cors', credentials: 'include' }).then(
        () => {},
        () => {},
      ),
    { url: origin + workflows, body: manifest('from-sibling') },
  );
  expect(await status).toBe(403);
  await devTools.detach();
  const { name, value } = Object(await sessionCookie());
  const cookie = `${name}=${value}`;
  expect(requests).toContainEqual(
    expect.objectContaining({
      cookie: `${cookie}; ${cookie.replace('-session=', '-previous=')}`,
      'sec-fetch-site': 'same-site',
    }),
  );
  expect(await team.find('Workflow', 'from-sibling')).toBeUndefined();

  expect((await call('DELETE /belay/v1/session', { cookie, origin: siblingOrigin })).status).toBe(403);
  expect((await call(`POST ${workflows}`, { cookie }, { body: manifest('no-origin') })).status).toBe(403);
  expect((await call(workflows, { cookie })).status).toBe(200);
});

test('a browser has one session, which its other tabs follow, and its history does not hide', async () => {
  const { page, signIn, answerProvider, shows } = await clearedTab();
  const callback = page.waitForRequest(/oauth2\/callback\?code=/);
  const first = await signIn('alice');
  await page.goto((await callback).url());
  await shows('alice@example.com');

  const other = await page.context().newPage();
  await other.goto(origin);
  await other.getByText('alice@example.com').waitFor();
  // A tab may hear that the old session has ended before it hears of the new one.
  const refused = await page.context().newPage();
  await refused.goto(origin);
  await refused.getByText('alice@example.com').waitFor();
  await refused.route(/v1\/cron-workflows/, (route) => route.fulfill({ status: 401 }));
  await refused.goto(`${origin}/#/cron-workflows/${team.namespace}`);
  await refused.getByText('Sign in with single sign-on').waitFor();
  await refused.unrouteAll();

  await page.context().clearCookies({ domain: new URL(provider.issuer).hostname });
  await page.goto(`${origin}/oauth2/redirect`);
  await answerProvider('bob');
  await shows('bob@example.com');
  for (const tab of [other, refused]) {
    await tab.getByText('bob@example.com').waitFor();
    await tab.close();
  }
  expect((await call(workflows, { cookie: first })).status).toBe(401);
  const copy = (await page.context().cookies()).find(({ name }) => name.endsWith('-previous'));
  expect(copy).toMatchObject({ httpOnly: true, sameSite: 'Lax' });
  expect((await call(workflows, { cookie: `${copy?.name}=${copy?.value}` })).status).toBe(401);
});

test('people who share an account are named and limited apart, and an administrator can end their sessions', async () => {
  const alice = await (await clearedTab()).signIn('alice');
  const bob = await (await clearedTab()).signIn('bob');
  await team.submit('shared', sequence({ gate: pause }));
  for (const [cookie, name, action] of [
    [alice, 'alice', 'Suspend'],
    [bob, 'bob', 'Terminate'],
  ] as const) {
    const response = await call(`PUT ${workflows}/shared/${action.toLowerCase()}`, { cookie, origin });
    expect(Object(await response.json()).metadata.labels).toMatchObject({
      [`${argo}/action`]: action,
      [`${argo}/actor`]: `id-${name}`,
      [`${argo}/actor-email`]: `${name}.at.example.com`,
    });
  }
  expect(replicas[0].log()).toMatch(/"email":"bob@example.com".*operators.*shared\/terminate/);

  const requestsLeft = async (cookie: string) =>
    Number((await call('/belay/v1/session', { cookie })).headers.get('x-ratelimit-remaining'));
  // It is tried again if the 10 seconds that are counted end in between.
  await eventually(async () => {
    const before = await requestsLeft(alice);
    await requestsLeft(bob);
    expect(await requestsLeft(alice)).toBe(before - 1);
  });

  expect(await runExample('delete configmaps')).toContain('alice.at.example.com');
  expect((await call(workflows, { cookie: alice })).status).toBe(401);
});

test("a namespace's own rule can take precedence, and a change of rules reaches open streams and pages", async () => {
  const { page, signIn, shows, screenshots } = await clearedTab();
  const cookie = await signIn('carol', list);
  await shows('release');
  expect(await userInfo(cookie)).toMatchObject({ serviceAccountName: 'auditors' });
  // There is no archive here, which only a caller who may list the namespace's workflows is told.
  const archive = async (query: string) =>
    (await call(`/api/v1/archived-workflows?${query}`, { cookie })).status;
  expect(await archive(`namespace=${team.namespace}`)).toBe(501);
  expect(await archive(`listOptions.fieldSelector=metadata.namespace=${team.namespace}`)).toBe(501);
  expect(await archive('')).toBe(403);

  const stream = await openStream(cookie);
  await team.patch('ServiceAccount', 'team-auditors', {
    metadata: { annotations: { [`${argo}/rbac-rule`]: 'false' } },
  });
  expect(await stream.error).toMatchObject({ http_code: 410 });
  expect((await call(workflows, { cookie }, { replica: 1 })).status).toBe(403);

  await own.remove('ServiceAccount', 'auditors');
  await shows('No rule gives carol@example.com access to Belay.');
  await screenshots('rule-removed');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await eventually(async () =>
    expect(await own.list('ConfigMap', 'belay/session=carol.at.example.com')).toEqual([]),
  );
});

test('a session expires with its streams, and the rarer fields of the setting work', async () => {
  // Without redirectUrl, the address is the one that the browser asked nginx for.
  await configure({ sessionExpiry: '5s', redirectUrl: '' });
  const brief = await clearedTab();
  // On a busy machine, the page could take longer to load than the session lasts.
  const callback = brief.page.waitForResponse(/oauth2\/callback\?code=/);
  const signingIn = brief.trySignIn('alice');
  const [expiring = ''] =
    /\S+-session=[^;]+/.exec(String(await (await callback).headerValue('set-cookie'))) ?? [];
  const [stream] = await Promise.all([openStream(expiring), signingIn]);
  expect(await stream.error).toMatchObject({ http_code: 401 });
  expect((await call(workflows, { cookie: expiring })).status).toBe(401);
  await brief.shows('Sign in with single sign-on');
  await brief.screenshots('expired');

  await configure({
    issuer: provider.issuer.replace('127.0.0.1', 'localhost'),
    issuerAlias: provider.issuer,
    // The provider compares it as it is written.
    redirectUrl: `${origin.replace('belay', 'Belay')}/team/oauth2/callback`,
    userInfoPath: '/me',
    filterGroupsRegex: ['^oper', 'info$'],
  });
  const { page, signIn } = await clearedTab(`${origin}/team`);
  const cookie = await signIn('dave', list);
  expect(page.url()).toBe(`${origin}/team/${list}`);
  expect(await userInfo(cookie)).toMatchObject({ groups: ['operators', 'from-user-info'] });
  await eventually(async () =>
    expect(await own.list('ConfigMap', 'belay/session=alice.at.example.com')).toEqual([]),
  );
});

test("a wrong secret, and a rule on the controller's own account, let nobody in", async () => {
  await configure({ clientSecret: { name: 'belay-oidc', key: 'id' } });
  const { page, trySignIn, shows, sessionCookie } = await clearedTab();
  const annotate = (rule: string | null) =>
    own.patch('ServiceAccount', 'belay-controller', {
      metadata: { annotations: { [`${argo}/rbac-rule`]: rule } },
    });
  await annotate("'sales' in groups");
  await trySignIn('dave');
  await shows('Your sign-in could not be completed.');
  expect(logs()).toMatch(/single sign-on: .*invalid_client/);

  for (const [change, logged] of [
    [{ rootCA: '' }, /single sign-on: .*certificate.*sso\.rootCA/],
    [{ issuerAlias: 'https://other.example' }, /single sign-on: .*sso\.issuerAlias/],
  ] as const) {
    await configure(change);
    await page.goto(`${origin}/oauth2/redirect`);
    await eventually(() => expect(logs()).toMatch(logged));
  }

  await configure({});
  await eventually(async () => {
    await page.goto(`${origin}/oauth2/redirect`);
    expect(logs()).toContain("it is the controller's own account");
  });
  await annotate(null);
  expect(await sessionCookie()).toBeUndefined();
});

test('while the provider is down, sessions and tokens work, and no log has held a secret', async () => {
  await configure({});
  const cookie = await (await clearedTab()).signIn('alice');
  provider.stop();
  // A change of the setting makes the replicas ask the provider anew.
  await configure({ sessionExpiry: '1h' });
  const { page, shows, screenshots } = await clearedTab();
  await page.goto(`${origin}/${list}`);
  await page.getByRole('link', { name: 'single sign-on' }).click();
  await shows('Single sign-on is not available.');
  await screenshots('provider-down');
  expect(logs()).toMatch(/ECONNREFUSED.*Check that the provider is up/);

  const token = (await own.kubectl('create token operators')).trim();
  await page.getByLabel('Kubernetes token').fill(token);
  await page.keyboard.press('Enter');
  await shows('release');
  expect((await call(workflows, { cookie })).status).toBe(200);
  expect((await call(workflows, { cookie: `authorization=Bearer ${token}` })).status).toBe(200);
  expect(provider.issued.length).toBeGreaterThan(20);
  for (const secret of [clientSecret, ...provider.issued, ...cookies.map((each) => each.slice(-43))])
    expect(logs()).not.toContain(secret);
  expect(logs()).not.toMatch(/eyJ|"level":"error"/);
});
