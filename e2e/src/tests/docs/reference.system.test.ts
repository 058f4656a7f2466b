import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { TLSSocket } from 'node:tls';
import { describe, inject, test, type TestContext } from 'vitest';
import { workflowOf } from '../../harness/belay.fixture.ts';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { connectToCluster, createNamespace } from '../../harness/namespace.fixture.ts';
import { root } from '../../harness/paths.ts';
import { fingerprints, firstCertificate, pkiIn } from '../../harness/pki.fixture.ts';
import { installed } from '../../harness/programs.ts';
import { password, startRegistry } from '../../harness/registry.fixture.ts';
import { sequence } from '../../harness/specs.fixture.ts';
import { adapted, example, fieldsOf } from './page.fixture.ts';
import { examplesWorkspace, valuesChart } from './shell.fixture.ts';

/** A workspace, and a registry with TLS in the place of the reader's own. */
async function withRegistry(context: TestContext) {
  const [workspace, registry] = await Promise.all([examplesWorkspace(context), startRegistry()]);
  context.onTestFinished(() => registry.stop());
  const { host, authority } = await registry.serveTls();
  const auths = { [host]: { auth: btoa(`reader:${password}`) } };
  workspace.write({ 'login.json': JSON.stringify({ auths }) });
  const trust = { SSL_CERT_FILE: authority, DOCKER_CONFIG: workspace.path('docker') };
  const login = { ...trust, HELM_REGISTRY_CONFIG: workspace.path('login.json') };
  const publish = (folder: string, name: string, version: string) => {
    workspace.write(valuesChart(name, version));
    return workspace.run(
      `helm package ${name}; helm push ${name}-${version}.tgz oci://${host}${folder}`,
      login,
    );
  };
  return { ...workspace, host, trust, login, publish };
}

describe.concurrent('the example of', () => {
  test('belay upgrade installs two releases, and that of a backup restores a record', async (context) => {
    const { expect } = context;
    const { write, run, get, path, host, login, publish, valuesOf } = await withRegistry(context);
    await publish('', 'db', '2.3.0');
    write({ 'values.yaml': 'edition: 2', 'secrets.yaml': 'password: swordfish' });
    const upgrades = adapted(example('docs/helm.md', 'belay upgrade web'), {
      'registry.example.com': host,
      'sops -d': 'cat',
      // The example of a library has that namespace.
      '-n shop': '-n store',
    });
    await run(`kubectl create namespace store\n${upgrades}`, login);
    expect((await get('-n store configmap/web')).data.edition).toBe('2');
    expect(await valuesOf('default', 'db')).toEqual({ password: 'swordfish' });

    const record = '-n store secret/sh.helm.release.v1.web.v1';
    const home = { HOME: path('.'), XDG_STATE_HOME: undefined, BELAY_BACKUP_DIR: undefined };
    await run(`kubectl label ${record} --overwrite status=failed; belay recover web -n store`, home);
    expect((await get(record)).metadata.labels.status).toBe('deployed');
    const [backup = ''] = readdirSync(path('.local/state/belay/backups'));
    expect(backup).toMatch(/^store_web_v1_\d{8}T\d{6}Z_[\da-f]{6}\.yaml$/);
    await run(
      adapted(example('docs/helm.md', 'kubectl replace'), {
        'shop_web_v7_20300101T120000Z_4a768f.yaml': backup,
      }),
      home,
    );
    expect((await get(record)).metadata.labels.status).toBe('failed');
  });

  test('the Helm step signs in to a registry, and gathers its values', async (context) => {
    const { expect } = context;
    const { write, run, host, trust, publish, valuesOf } = await withRegistry(context);
    await publish('/charts', 'shop', '1.2.3');
    const step = fieldsOf(
      adapted(example('docs/helm-step.md', 'valuesFrom:'), { 'registry.example.com': host }),
    );
    write({
      'workflow.yaml': workflowOf([step], {
        arguments: { parameters: [{ name: 'version', value: '1.2.3' }] },
      }),
    });
    const script = `
      kubectl create namespace step
      kubectl -n step create secret generic registry --from-file=.dockerconfigjson=login.json
      kubectl -n step create secret generic shop-db --from-literal=password=swordfish
      kubectl -n step create configmap shop --from-literal=values.yaml='colour: teal'
      belay run workflow.yaml -n step`;
    expect(await run(script, trust)).toContain('shop-revision: 1\n');
    expect(await valuesOf('step', 'shop')).toEqual({
      colour: 'teal',
      db: { password: 'swordfish' },
      replicas: 3,
    });
  });

  test('belay run takes a file, and a pipe', async (context) => {
    const { expect } = context;
    const { write, run, get } = await examplesWorkspace(context);
    write({ 'kustomization.yaml': 'resources: [provision.yaml]' });
    const script = `
      kustomize() { shift; kubectl kustomize "$@"; }
      PATH=$JQ:$PATH
      sed 's/generateName: team-/name: team/' team.yaml > provision.yaml
      ${example('docs/run.md', 'belay run provision.yaml')}`;
    const output = await run(script, { JQ: dirname(await installed('jq')) });
    const { uid } = (await get('namespace/payments')).metadata;
    const [printed, ...rest] = output.split('\n');
    expect(printed).toBe(`uid: ${uid}`);
    expect(JSON.parse(rest.join('\n'))).toMatchObject({ parameters: [{ name: 'uid', value: uid }] });
  });

  test('a controller outside the cluster runs that of a child, which goes when its parent stops', async (context) => {
    const { expect, onTestFinished } = context;
    const { serve } = await examplesWorkspace(context);
    const script = adapted(example('docs/controller.md', 'npx belay-controller'), {
      '--no-leader-election': '--no-leader-election --port=0',
    });
    await serve(`cd "$CLONE"\n${script}`, { CLONE: root, npm_config_offline: 'true' }).waitForLog(
      /"leading"/,
    );
    const cluster = await connectToCluster(inject('kubeconfig'), undefined);
    onTestFinished(() => cluster.client.close());
    const ns = await createNamespace(cluster);
    await ns.submit('parent', sequence({ child: fieldsOf(example('docs/workflows.md', 'belay/on-stop')) }));
    await ns.reaches('parent', 'child');
    const [child = ''] = await ns.names('Workflow');
    expect(child).toMatch(/^child-/);
    await ns.when(child, ({ status }) => status.phase === 'Running');
    await ns.patch('Workflow', 'parent', { spec: { shutdown: 'Stop' } });
    await ns.ended('parent');
    expect(await ns.names('Workflow')).toEqual(['parent']);
  });

  test('a plan with certificates goes through every rotation', async (context) => {
    const { expect } = context;
    const { write, run, get, path, kubectl, valuesOf } = await examplesWorkspace(context);
    const pki = pkiIn(path('.'));
    const ca = await pki.authority('ca');
    const [tls] = await Promise.all([pki.leaf('apiserver'), pki.leaf('etcd-peer')]);
    // As the API server would, it presents what its release holds.
    const server = createServer((socket) => {
      socket.on('error', () => {});
      valuesOf('kube-system', 'kube-apiserver').then(
        ({ tls: { crt, key } }) =>
          new TLSSocket(socket, { isServer: true, cert: crt, key }).on('error', () => {}),
        () => socket.destroy(),
      );
    });
    const port = await listenOnLoopback(server);
    context.onTestFinished(() => void server.close());
    write({
      'plan.yaml': adapted(example('docs/certificates.md', 'kind: UpgradePlan'), {
        '203.0.113.10:6443': `127.0.0.1:${port}`,
      }),
      ...valuesChart('charts/kube-apiserver'),
      ...valuesChart('charts/controller-manager'),
      'api.yaml': JSON.stringify({ tls, clientCa: ca.crt }),
      'manager.yaml': JSON.stringify({ rootCa: btoa(ca.crt), signer: ca }),
      'copy-to-etcd-nodes': '#!/bin/sh\ncp "$1/etcd-peer.crt" delivered.crt\n',
    });
    const labels = { app: 'kube-proxy' };
    const template = {
      metadata: { labels },
      spec: { containers: [{ name: 'main', image: 'example.invalid/none' }] },
    };
    const daemonSet = {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { name: 'kube-proxy' },
      spec: { selector: { matchLabels: labels }, template },
    };
    await kubectl('-n kube-system create -f -', JSON.stringify(daemonSet));
    await run('belay upgrade --plan plan.yaml');

    // Other tests leave bad certificates in this cluster, so the check may well have findings.
    const commands = adapted(example('docs/certificates.md', 'belay certs check'), {
      'certs check': 'certs check || [ $? = 1 ]',
      'certs rotate': 'certs rotate --yes',
    });
    expect(await run(commands)).toMatch(/API server 127.0.0.1:\d+ .* ok$/m);
    const [api, manager] = await Promise.all(
      ['kube-apiserver', 'controller-manager'].map((release) => valuesOf('kube-system', release)),
    );
    const authority = pki.read('pki/ca.crt');
    expect(firstCertificate(authority).subject).toMatch(/@[\da-f]{8}$/);
    expect([api.clientCa, atob(manager.rootCa), manager.signer.crt].map(fingerprints)).toEqual(
      Array.from({ length: 3 }, () => [firstCertificate(authority).fingerprint256]),
    );
    for (const leaf of [api.tls.crt, pki.read('delivered.crt')]) await pki.verify(leaf, authority);
    expect((await get('-n kube-system daemonset/kube-proxy')).metadata.generation).toBeGreaterThan(1);
  });
});
