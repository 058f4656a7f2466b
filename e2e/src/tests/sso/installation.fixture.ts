// What docs/sso.md sets up: two replicas with only the chart's rights, behind its nginx, and a provider.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { parseYaml, stringifyJson, textAt } from '@belay/core';
import { afterAll, inject } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { openBrowser } from '../../harness/browser.ts';
import { bash, outputOf, startCommand } from '../../harness/command.ts';
import { startController } from '../../harness/controller.ts';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { argo, connectToCluster, createNamespace } from '../../harness/namespace.fixture.ts';
import { startNginx } from '../../harness/nginx.ts';
import { appPath } from '../../harness/paths.ts';
import { pkiIn } from '../../harness/pki.fixture.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { adapted, example, fieldsOf } from '../docs/page.fixture.ts';
import { clientSecret, startProvider } from './provider.fixture.ts';

const folder = mkdtempSync(join(tmpdir(), 'belay-sso-'));
const pki = pkiIn(folder);
const instanceId = uniqueName('sso');
const cluster = await connectToCluster(inject('kubeconfig'), instanceId);
/** The controller's namespace, and that of the workflows. */
export const [own, team] = await Promise.all([createNamespace(cluster), createNamespace(cluster)]);

const probe = createServer();
const port = await listenOnLoopback(probe);
probe.close();
// Chromium resolves these names to loopback by itself, and takes them for one site.
export const origin = `https://belay.team.localhost:${port}`;
export const siblingOrigin = `https://wiki.team.localhost:${port}`;

export const manyGroups = ['operators', ...Array.from({ length: 500 }, () => randomUUID())];
const authority = await pki.authority('ca');
export const provider = await startProvider({
  tls: await pki.leaf('server'),
  redirectUrls: [`${origin}/oauth2/callback`, `${origin.replace('belay', 'Belay')}/team/oauth2/callback`],
  groupsByName: { alice: manyGroups, bob: ['operators'], carol: ['auditors'], dave: ['sales'] },
});

/** Runs the page's commands that hold these words, and resolves to their output. */
export function runExample(words: string) {
  const script = example('docs/sso.md', words)
    .replaceAll('-n belay', `-n ${own.namespace}`)
    .replaceAll('-n payments', `-n ${team.namespace}`)
    .replace(/ belay:/g, ` ${own.namespace}:`);
  const env = {
    PATH: [dirname(inject('kubectl')), process.env.PATH].join(delimiter),
    KUBECONFIG: cluster.kubeconfig,
    KUBECACHEDIR: join(folder, 'kube-cache'),
  };
  return outputOf(startCommand(bash(script), { cwd: folder, env }));
}

const values = fieldsOf(
  adapted(example('docs/sso.md', 'issuer:'), {
    'https://login.example.com': provider.issuer,
    'https://belay.example.com': origin,
  }),
);
const sso = { ...values.settings.sso, rootCA: authority.crt };
const delegation = { delegation: true, delegationNamespaces: [team.namespace] };
pki.write(
  'values.json',
  JSON.stringify({ ...values, settings: { sso }, sso: delegation, instanceId, resourceSteps: 'pod' }),
);
pki.write('client-secret.txt', `${clientSecret}\n`);
const chart = appPath('controller', 'chart');
const rendered = await outputOf(
  startCommand(['helm', 'template', 'belay', chart, '-n', own.namespace, '-f', join(folder, 'values.json')], {
    env: await helmEnvironment(4, folder),
  }),
);
const objects = parseYaml(rendered).flatMap(({ value }) =>
  /Role|ServiceAccount|ConfigMap/.test(textAt(value, 'kind') ?? '') ? [value] : [],
);
await cluster.kubectl('create -f -', stringifyJson({ apiVersion: 'v1', kind: 'List', items: objects }));
const rule = (text: string, precedence: number) => ({
  annotations: { [`${argo}/rbac-rule`]: text, [`${argo}/rbac-rule-precedence`]: String(precedence) },
});
await Promise.all([
  runExample('create secret'),
  runExample('create serviceaccount'),
  own.make('ServiceAccount', 'auditors', {}, rule("'auditors' in groups && email_verified", 1)),
  team.make('ServiceAccount', 'team-auditors', {}, rule("email == 'carol@example.com'", 2)),
  // Its precedence is no higher than that of the account that operators sign in with, so it is never used.
  team.make('ServiceAccount', 'without-rights', {}, rule('true', 1)),
  team.grant('team-auditors', ['list', 'watch'], ['workflows']),
]);

const token = (await own.kubectl('create token belay-controller')).trim();
const kubeconfig = JSON.parse(await cluster.kubectl('config view --raw -o json'));
pki.write('kubeconfig', JSON.stringify({ ...kubeconfig, users: [{ name: 'admin', user: { token } }] }));
const flags = [
  `--instance-id=${instanceId}`,
  `--configmap=${own.namespace}/belay-controller`,
  `--leader-election-namespace=${own.namespace}`,
  '--resource-steps=pod',
  '--sso-delegation',
  '--log-level=debug',
];
const startReplica = () => startController(join(folder, 'kubeconfig'), flags);
export const replicas = await Promise.all([startReplica(), startReplica()]);

const proxy = adapted(example('docs/sso.md', 'proxy_pass'), {
  'server belay-controller.belay.svc:2746;': replicas
    .map(({ address }) => `server ${new URL(address).host};`)
    .join(' '),
  'listen 443': `listen 127.0.0.1:${port}`,
  '/etc/nginx/tls/tls.': `${folder}/pki/server.`,
  'location / {': `location /team/ { proxy_pass http://belay/; }
    location = /blank { default_type text/html; return 200 '<link rel=icon href=data:,>'; }
    location / {`,
});
const [nginx, browser] = await Promise.all([startNginx(folder, proxy), openBrowser()]);
for (const replica of replicas) await until(async () => (await replica.get('/readyz')).status === 200);

afterAll(async () => {
  await Promise.all([browser.close(), nginx[Symbol.asyncDispose](), ...replicas.map((each) => each.stop())]);
  provider.stop();
  cluster.client.close();
  rmSync(folder, { recursive: true, force: true });
});

/** Gives the replicas the page's setting, with these changes. */
export async function configure(changes: object) {
  const readings = () => replicas.map((each) => each.log().split('settings read again').length);
  const before = readings();
  const data = { config: JSON.stringify({ sso: { ...sso, ...changes } }) };
  await own.patch('ConfigMap', 'belay-controller', {
    metadata: { annotations: { change: randomUUID() } },
    data,
  });
  await until(() => readings().every((count, index) => count !== before[index]));
}

/** The session cookies that tests have seen. */
export const cookies: string[] = [];

const context = await browser.newContext({ ignoreHTTPSErrors: true, viewport: { width: 1280, height: 860 } });
const page = await context.newPage();
page.setDefaultTimeout(60_000);

/** The one tab, blank and without cookies. */
export async function clearedTab(base = origin) {
  await page.goto('about:blank');
  await context.clearCookies();
  const sessionCookie = async () => (await context.cookies()).find(({ name }) => name.endsWith('-session'));
  const answerProvider = async (name: string) => {
    await page.getByLabel('Name', { exact: true }).fill(name);
    await page.keyboard.press('Enter');
  };
  const trySignIn = async (name: string, fragment = '') => {
    await page.goto(`${base}/${fragment}`);
    await page.getByRole('link', { name: 'single sign-on' }).click();
    await answerProvider(name);
  };
  return {
    page,
    sessionCookie,
    answerProvider,
    trySignIn,
    /** Resolves to a Cookie header with the session. */
    signIn: async (name: string, fragment = '') => {
      await trySignIn(name, fragment);
      await page.getByRole('banner').getByText(`${name}@example.com`).waitFor();
      const { name: cookieName, value } = Object(await sessionCookie());
      cookies.push(`${cookieName}=${value}`);
      return `${cookieName}=${value}`;
    },
    shows: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    /** Saves pictures in both themes and at two widths, if `SCREENSHOTS` names a folder. */
    screenshots: async (name: string) => {
      if (!process.env.SCREENSHOTS) return;
      for (const width of [390, 1280]) {
        for (const colorScheme of ['dark', 'light'] as const) {
          await page.setViewportSize({ width, height: 720 });
          await page.emulateMedia({ colorScheme });
          await page.screenshot({
            path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}-${width}.png`),
          });
        }
      }
    },
  };
}
