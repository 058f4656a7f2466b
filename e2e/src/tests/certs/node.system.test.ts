// Rotations on a real node. The tests check the results through the cluster's first API server.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { outputOf } from '../../harness/command.ts';
import { helmEnvironment, writeChart, type HelmMajor } from '../../harness/helm.ts';
import { busyboxImage, startNodeCluster, type NodeCluster } from '../../harness/node/cluster.ts';
import { copyProgram } from '../../harness/node/images.ts';
import { network } from '../../harness/node/machine.ts';
import { launcher } from '../../harness/paths.ts';
import { fingerprints, pkiIn } from '../../harness/pki.fixture.ts';
import { importApiServer } from '../helm/self-hosted.fixture.ts';
import { commandsIn } from './manual.fixture.ts';

let cluster: NodeCluster;
beforeAll(async () => void (cluster = await startNodeCluster()));
afterAll(() => cluster?.stop());

async function nodeWorkspace(name: string, major: HelmMajor) {
  const folder = join(cluster.folder, name);
  mkdirSync(folder);
  const env = await helmEnvironment(major, folder);
  const start = (line: string, more = {}, withPlan = true) =>
    cluster.start(
      [process.execPath, launcher, ...line.split(' '), ...(withPlan ? [`--plan=${folder}/plan.yaml`] : [])],
      {
        env: { ...env, ...more },
      },
    );
  const pki = pkiIn(folder);
  const plan = (sections: object) =>
    pki.write('plan.yaml', JSON.stringify({ apiVersion: 'belay/v1', kind: 'UpgradePlan', ...sections }));
  return { ...pki, folder, start, plan };
}

const authority = { name: 'ca', certFile: 'pki/ca.crt', keyFile: 'pki/ca.key' };
const leaf = { authority: 'ca', certValue: 'tls.crt', keyValue: 'tls.key' };
const tlsSecret = `
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
type: kubernetes.io/tls
stringData: {tls.crt: {{ quote .Values.tls.crt }}, tls.key: {{ quote .Values.tls.key }}}
---`;

test('leaves, a renewal and a replacement for the self-hosted API server, through that server', async () => {
  const workspace = await nodeWorkspace('api-server', 4);
  const address = `${network.nodeAddress}:8443`;
  const ca = await workspace.authority('ca', { key: 'RSA in PKCS#1', days: [-2, 400] });
  const tls = await workspace.leaf('server', { names: `IP:${network.nodeAddress}` });
  await workspace.leaf('admin', { usage: 'clientAuth', subject: '/O=system:masters/CN=admin' });
  const { image, flags } = await importApiServer(cluster, 8443);
  const files = [
    '--tls-cert-file=/tls/tls.crt',
    '--tls-private-key-file=/tls/tls.key',
    '--client-ca-file=/trust/ca.crt',
  ];
  await writeChart(
    workspace.folder,
    'chart',
    `${tlsSecret}
apiVersion: v1
kind: ConfigMap
metadata: {name: client-ca}
data: {ca.crt: {{ quote .Values.clientCa }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api-server}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: api-server}}
  template:
    metadata:
      labels: {app: api-server}
      annotations: {checksum: {{ sha256sum .Values.tls.crt | quote }}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      volumes:
        - {name: host, hostPath: {path: ${JSON.stringify(cluster.folder)}}}
        - {name: tls, secret: {secretName: api-server}}
        - {name: trust, configMap: {name: client-ca}}
      containers:
        - name: server
          image: ${image}
          args: ${JSON.stringify([...flags, ...files])}
          volumeMounts:
            - {name: host, readOnly: true, mountPath: ${JSON.stringify(cluster.folder)}}
            - {name: tls, mountPath: /tls}
            - {name: trust, mountPath: /trust}
          readinessProbe: {periodSeconds: 1, httpGet: {scheme: HTTPS, port: 8443, path: /readyz}}
`,
  );
  workspace.plan({
    components: [{ name: 'api-server', chart: './chart', values: { tls, clientCa: ca.crt } }],
    authorities: [
      { ...authority, trustedBy: [{ kubeconfig: true }, { component: 'api-server', value: 'clientCa' }] },
    ],
    certificates: [{ ...leaf, name: 'server', component: 'api-server', servedAt: [address] }],
  });
  const original = `# the admin's own
current-context: own
contexts: [{name: own, context: {cluster: own, user: admin}}]
clusters: [{name: own, cluster: {server: "https://${address}", certificate-authority: pki/ca.crt}}]
users: [{name: admin, user: {client-certificate: pki/admin.crt, client-key: pki/admin.key}}]
`;
  workspace.write('kubeconfig', original);
  await outputOf(workspace.start('upgrade'));

  const KUBECONFIG = join(workspace.folder, 'kubeconfig');
  const through = (line: string) => workspace.start(line, { KUBECONFIG });
  const seen = new Set(fingerprints(tls.crt));
  /** What OpenSSL is shown, having checked it against the authority's file, and whether kubectl still works. */
  const expectServed = async (wanted: string) => {
    const check = `s_client -connect ${address} -verify_return_error -verify_ip ${network.nodeAddress} -CAfile ${workspace.folder}/pki/ca.crt`;
    expect(fingerprints(await cluster.run(['openssl', ...check.split(' ')], { stdin: '' }))).toEqual([
      wanted,
    ]);
    expect(await cluster.kubectl([`--kubeconfig=${KUBECONFIG}`, 'auth', 'whoami'])).toContain(
      'system:masters',
    );
  };
  const rotate = async (how = '') => {
    const { certificates } = JSON.parse(await outputOf(through(`certs rotate --yes -o json${how}`)));
    const { fingerprint } = certificates.at(-1);
    await expectServed(fingerprint);
    return seen.size < seen.add(fingerprint).size;
  };

  expect(await rotate()).toBe(true);
  expect(workspace.read('kubeconfig')).toBe(original);
  expect(await rotate(' --renew-ca ca')).toBe(true);
  expect([workspace.read('pki/ca.key'), workspace.read('pki/ca.crt') === ca.crt]).toEqual([ca.key, false]);
  expect(
    readdirSync(workspace.folder)
      .filter((name) => name.endsWith('.bak'))
      .map(workspace.read),
  ).toEqual([original]);
  workspace.write('old-kubeconfig', workspace.read('kubeconfig'));
  expect(await rotate(' --ca ca')).toBe(true);
  expect(await through('certs rotate --yes --finish').ended).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/nodes are not shown to hold .*: \w+.*--ignore-nodes/),
  });
  expect(await rotate(' --finish --ignore-nodes')).toBe(false);

  expect(fingerprints(workspace.read('pki/ca.crt'))).toHaveLength(1);
  expect(workspace.read('kubeconfig')).toMatch(/^# the admin's own/);
  const asOld = [
    `--kubeconfig=${workspace.folder}/old-kubeconfig`,
    `--certificate-authority=${workspace.folder}/pki/ca.crt`,
  ];
  await expect(cluster.kubectl([...asOld, 'get', '--raw=/api'])).rejects.toThrow(/Unauthorized|logged in/);
  expect(JSON.parse(await outputOf(through('upgrade -o json'))).components).toMatchObject([
    { action: 'skipped' },
  ]);
  await outputOf(through('certs check'));
});

test('certs init finds a self-hosted control plane, whose service-account key is replaced through it', async () => {
  const workspace = await nodeWorkspace('control-plane', 4);
  const ca = await workspace.authority('ca');
  const tls = await workspace.leaf('server', { names: `IP:${network.nodeAddress}` });
  const key = readFileSync(join(cluster.folder, 'service-account.key'), 'utf8');
  const { image, flags, kubeconfig } = await importApiServer(cluster, 9443);
  const deployment = (name: string, replicas: number, container: object, data: string) => `
apiVersion: v1
kind: Secret
metadata: {name: ${name}}
data: {${data}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}}
spec:
  replicas: ${replicas}
  strategy: {type: Recreate}
  selector: {matchLabels: {app: ${name}}}
  template:
    metadata: {labels: {app: ${name}}, annotations: {checksum: {{ toJson .Values | sha256sum | quote }}}}
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 0
      volumes: [{name: host, hostPath: {path: ${cluster.folder}}}, {name: keys, secret: {secretName: ${name}}}]
      containers:
        - ${JSON.stringify({
          name,
          image,
          volumeMounts: [
            { name: 'host', mountPath: cluster.folder, readOnly: true },
            { name: 'keys', mountPath: '/keys' },
          ],
          ...container,
        })}
`;
  // With no grace period, each upgrade kills the API server that it goes through. One file signs and verifies.
  const server = {
    args: [
      ...flags.map((flag) => flag.replace(/=.*service-account\.key/, '=/keys/sa.key')),
      '--tls-cert-file=/keys/tls.crt',
      '--tls-private-key-file=/keys/tls.key',
    ],
    readinessProbe: { periodSeconds: 1, httpGet: { scheme: 'HTTPS', port: 9443, path: '/readyz' } },
  };
  const manager = {
    args: ['--service-account-private-key-file', '/keys/sa.key', '--cluster-signing-cert-file=/keys/ca.crt'],
  };
  const data = (...names: string[]) => names.map((name) => `${name}: {{ .Values.${name} }}`).join(', ');
  await writeChart(
    workspace.folder,
    'api',
    deployment('api', 1, server, data('sa.key', 'tls.crt', 'tls.key')),
  );
  await writeChart(
    workspace.folder,
    'manager',
    deployment('manager', 0, manager, data('sa.key', 'ca.crt', 'ca.key')),
  );
  const encoded = (pair: typeof ca) => ({ crt: btoa(pair.crt), key: btoa(pair.key) });
  const sa = { key: btoa(key) };
  workspace.plan({
    components: [
      { name: 'manager', chart: './manager', values: { sa, ca: encoded(ca) } },
      { name: 'api', chart: './api', values: { sa, tls: encoded(tls) } },
    ],
  });
  await outputOf(workspace.start('upgrade'));
  workspace.write(
    'kubeconfig',
    readFileSync(kubeconfig, 'utf8').replace(join(cluster.folder, 'apiserver.crt'), 'pki/ca.crt'),
  );
  const KUBECONFIG = join(workspace.folder, 'kubeconfig');
  const through = (line: string) => workspace.start(`certs ${line}`, { KUBECONFIG });
  const kubectl = (line: string, stdin?: string) =>
    cluster.kubectl([`--kubeconfig=${KUBECONFIG}`, ...line.split(' ')], stdin);
  await cluster.kubectl(['rollout', 'status', 'deployment/api']);

  const found = JSON.parse(await outputOf(through('init -o json')));
  const place = (component: string) => ({ component, value: 'sa.key', encoding: 'base64' });
  expect(found).toMatchObject({
    certificates: [{ name: 'server', authority: 'ca', servedAt: [`${network.nodeAddress}:9443`] }],
    serviceAccountKey: { signers: [place('manager'), place('api')], verifiers: [place('api')] },
    unplaced: [],
  });
  const metadata = { name: 'ci', annotations: { 'kubernetes.io/service-account.name': 'default' } };
  await kubectl(
    'create -f -',
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/service-account-token',
      metadata,
    }),
  );
  await kubectl(`run reader --image=${busyboxImage}`);
  const old = await kubectl('create token default');

  // This run gives up while the API server is away, and the next goes on with the same key.
  const [replace, finish] = commandsIn('service-account-key.md');
  const cut = through(`${replace} --yes --deadline 2s`);
  expect((await cut.ended).status).toBe(1);
  const { signingKey } = JSON.parse(workspace.read('.belay/plan.yaml.rotation.json'));
  await outputOf(through(`${replace} --yes`));
  expect(atob(await kubectl('get secret manager -o jsonpath={.data.sa\\.key}'))).toBe(signingKey.next);
  const signIn = (token: string) =>
    kubectl(`--token=${token} get --raw=/api`).then(
      () => true,
      () => false,
    );
  const next = await kubectl('create token default');
  expect([await signIn(old.trim()), await signIn(next.trim())]).toEqual([true, true]);

  expect(await through('rotate --finish --yes').ended).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/locked out: Secret default\/ci, .*Pod default\/reader.*--ignore-tokens/s),
  });
  await outputOf(through(`${finish} --yes --ignore-tokens`));
  expect([await signIn(old.trim()), await signIn(next.trim())]).toEqual([false, true]);
  // The plan's values still hold the old key.
  await outputOf(workspace.start('upgrade'));
  expect(atob(await kubectl('get secret api -o jsonpath={.data.sa\\.key}'))).toBe(signingKey.next);
});

/** Closes each connection, so that every call of it is a handshake. */
const webhook = `
const { readFileSync: read } = require('fs');
process.on('SIGTERM', () => setTimeout(process.exit, 2000));
require('https').createServer({ cert: read('/tls/tls.crt'), key: read('/tls/tls.key') }, async (request, response) => {
  const { apiVersion, kind, request: { uid } } = await require('stream/consumers').json(request);
  response.writeHead(200, { connection: 'close', 'content-type': 'application/json' });
  response.end(JSON.stringify({ apiVersion, kind, response: { uid, allowed: true } }));
}).listen(8443);`;

test('a client of a two-replica webhook sees no failure while its authority is replaced', async () => {
  const workspace = await nodeWorkspace('webhook', 3);
  const ca = await workspace.authority('ca');
  const tls = await workspace.leaf('webhook', { names: 'DNS:webhook.default.svc' });
  const folder = join(workspace.folder, 'image');
  await copyProgram(folder, process.execPath);
  await cluster.importImage({
    name: 'localhost/webhook:1',
    folder,
    config: { Entrypoint: [process.execPath, '-e', webhook] },
  });
  await writeChart(
    workspace.folder,
    'chart',
    `${tlsSecret}
apiVersion: v1
kind: Service
metadata: {name: webhook}
spec: {selector: {app: webhook}, ports: [{port: 443, targetPort: https}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhook}
spec:
  replicas: 2
  selector: {matchLabels: {app: webhook}}
  template:
    metadata: {labels: {app: webhook}}
    spec:
      volumes: [{name: tls, secret: {secretName: webhook}}]
      containers:
        - name: main
          image: localhost/webhook:1
          ports: [{name: https, containerPort: 8443}]
          volumeMounts: [{name: tls, mountPath: /tls}]
          readinessProbe: {periodSeconds: 1, tcpSocket: {port: https}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: webhook}
webhooks:
  - name: webhook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    objectSelector: {matchLabels: {guarded: 'yes'}}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    clientConfig: {service: {name: webhook, namespace: default}, caBundle: {{ .Values.caBundle }}}
`,
  );
  const plan = (trustedBy: object[]) =>
    workspace.plan({
      components: [{ name: 'webhook', chart: './chart', values: { tls, caBundle: btoa(ca.crt) } }],
      authorities: [{ ...authority, trustedBy }],
      certificates: [
        { ...leaf, name: 'webhook', component: 'webhook', servedAt: ['service/default/webhook:443'] },
      ],
    });
  plan([]);
  await outputOf(workspace.start('upgrade'));
  const guarded = JSON.stringify({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { generateName: 'guarded-', labels: { guarded: 'yes' } },
  });
  const create = () =>
    cluster
      .kubectl(['create', '--raw=/api/v1/namespaces/default/configmaps', '-f', '-'], guarded)
      .then(() => 'created', String);
  await expect.poll(create, { timeout: 120_000 }).toBe('created');

  const replies: string[] = [];
  const rotated = new AbortController();
  const client = (async () => {
    while (!rotated.signal.aborted) replies.push(await create());
  })();
  try {
    // With the bundle left out of the plan, it stops before any leaf is switched.
    expect(await workspace.start('certs rotate --ca ca --yes --deadline 3s').ended).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /ValidatingWebhookConfiguration webhook would reject the new certificate/,
      ),
    });
    plan([{ component: 'webhook', value: 'caBundle', encoding: 'base64' }]);
    await outputOf(workspace.start('certs rotate --ca ca --yes'));
    await outputOf(workspace.start('certs rotate --ca ca --finish --yes'));
  } finally {
    rotated.abort();
    await client;
  }
  expect(new Set([...replies, await create()])).toEqual(new Set(['created']));
  const [configuration] = JSON.parse(
    await cluster.kubectl(['get', 'validatingwebhookconfigurations', '-o=json']),
  ).items;
  expect(atob(configuration.webhooks[0].clientConfig.caBundle)).toBe(workspace.read('pki/ca.crt'));
  expect(workspace.read('pki/ca.crt')).not.toContain(ca.crt);

  // The control: with the old authority, the same call does fail.
  const patch = [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: btoa(ca.crt) }];
  await cluster.kubectl([
    'patch',
    'validatingwebhookconfiguration/webhook',
    '--type=json',
    `--patch=${JSON.stringify(patch)}`,
  ]);
  await expect.poll(create, { timeout: 60_000 }).toMatch(/x509/);
  expect((await workspace.start('certs check', {}, false).ended).stdout).toMatch(
    /webhook calls Service default.webhook: the caBundle lacks its authority/,
  );
});
