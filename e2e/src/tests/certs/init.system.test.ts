import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { writeChart } from '../../harness/helm.ts';
import { firstCertificate } from '../../harness/pki.fixture.ts';
import { commandsIn } from './manual.fixture.ts';
import { certWorkspace } from './workspace.fixture.ts';

const [dryRun, withFolder, withNewAuthority] = commandsIn('certs-init.md').map(
  (line) => `certs ${line} --plan plan.yaml`,
);

const planOf = (namespace: string, chart: string) => `# The shop
apiVersion: belay/v1
kind: UpgradePlan
components:
  - name: app  # the only one
    namespace: ${namespace}
    createNamespace: true
    chart: ./${chart}
    valuesFiles: [values.json]

# The end
`;

test.concurrent('certs init writes what a replacement of the authority needs, or nothing', async (context) => {
  const { expect } = context;
  const w = await certWorkspace(context);
  const [ca, partner] = [await w.authority('ca'), await w.authority('partner')];
  const [tls, stray] = [await w.leaf('web'), await w.leaf('stray', { by: 'partner' })];
  const plan = planOf(w.namespace, 'app');
  w.write('plan.yaml', plan);
  w.write(
    'values.json',
    JSON.stringify({ tls, ca: ca.crt + partner.crt, signer: ca, unused: btoa(stray.crt) }),
  );
  await w.succeed('upgrade --plan plan.yaml');

  w.write('assets/tls/ca.pem', ca.crt + ca.key);
  const { authorities } = JSON.parse((await w.succeed(`${withFolder} --dry-run -o json`)).stdout);
  expect(authorities).toMatchObject([{ certFile: 'assets/tls/ca.pem', keyFile: 'assets/tls/ca.pem' }]);
  expect((await w.succeed(`${dryRun}`)).stdout).toContain('Would write .belay/keys/ca.key, plan.yaml.');
  w.write('pki/ca.crt', partner.crt);
  await w.refuses('certs init --plan plan.yaml', /pki\/ca\.crt.*holds something else/s);
  expect([w.read('plan.yaml'), existsSync(join(w.folder, '.belay/keys'))]).toEqual([plan, false]);
  w.write('pki/ca.crt', ca.crt);
  const { stderr } = await w.succeed('certs init --plan plan.yaml');
  expect(stderr).toContain('value unused of app: the chart ignores it');
  expect(w.read('plan.yaml')).toBe(
    plan.replace(
      '\n# The end',
      `authorities:
  - name: ca
    certFile: pki/ca.crt
    keyFile: .belay/keys/ca.key
    trustedBy:
      - { component: app, value: ca }
    signers:
      - { component: app, certValue: signer.crt, keyValue: signer.key }
certificates:
  - name: web
    authority: ca
    component: app
    certValue: tls.crt
    keyValue: tls.key
$&`,
    ),
  );
  expect([statSync(join(w.folder, '.belay/keys/ca.key')).mode & 0o777, w.read('.belay/.gitignore')]).toEqual([
    0o600,
    '*\n',
  ]);

  await w.succeed('certs rotate --plan plan.yaml --ca ca --yes');
  await w.refuses('certs init --plan plan.yaml --overwrite', /under way/);
  await w.succeed('certs rotate --plan plan.yaml --finish --yes');
  const live = await w.live();
  await w.verify(live.crt, live.ca);
  expect([live.ca.includes(ca.crt), live.ca.includes(partner.crt)]).toEqual([false, true]);
  const written = w.read('plan.yaml');
  await w.succeed('certs init --plan plan.yaml --overwrite');
  expect(w.read('plan.yaml')).toBe(written);
});

test.concurrent('a chart that has generated its own certificate gets a first authority', async (context) => {
  const { expect } = context;
  const w = await certWorkspace(context, 3);
  await writeChart(
    w.folder,
    'webhook',
    `{{- $ca := genCA "generated" 30 }}
{{- $own := genSignedCert "hook" nil (list "hook.shop.svc") 30 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: hook}
data:
  tls.crt: {{ .Values.webhook.cert | default $own.Cert | b64enc }}
  tls.key: {{ .Values.webhook.key | default $own.Key | b64enc }}
  ca.crt: {{ .Values.caBundle | default ($ca.Cert | b64enc) }}
`,
  );
  w.write('webhook/values.yaml', "webhook: {cert: '', key: ''}\ncaBundle:\napiKey: ''\n");
  w.write('plan.yaml', planOf(w.namespace, 'webhook'));
  w.write('values.json', '{}');
  await w.succeed('upgrade --plan plan.yaml');
  await w.refuses('certs init --plan plan.yaml', /Secret hook of app.*--new-authority NAME/s);

  const { stdout } = await w.succeed(`${withNewAuthority} -o json`);
  expect(JSON.parse(stdout).unplaced).toEqual([]);
  await w.succeed('certs rotate --plan plan.yaml --yes');
  const data = async () => JSON.parse(await w.kubectl('get secret hook -o json')).data;
  const rotated = await data();
  expect(atob(rotated['ca.crt'])).toBe(w.read('pki/internal.crt'));
  await w.verify(atob(rotated['tls.crt']), w.read('pki/internal.crt'));
  expect(firstCertificate(atob(rotated['tls.crt'])).subjectAltName).toBe('DNS:hook.shop.svc');
  await w.succeed('certs check --plan plan.yaml');
  await w.succeed('upgrade --plan plan.yaml');
  expect(await data()).toEqual(rotated);
});
