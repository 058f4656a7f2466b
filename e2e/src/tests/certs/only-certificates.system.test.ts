// A rotation changes certificates and nothing else, and is done only once they are in live objects.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { certWorkspace } from './workspace.fixture.ts';

const rotate = 'certs rotate --plan plan.yaml --yes';

const object = (kind: string, name: string, rest: string, annotations = '{}') =>
  `---\napiVersion: v1\nkind: ${kind}\nmetadata: {name: ${name}, annotations: ${annotations}}\n${rest}\n`;
const claim = object(
  'PersistentVolumeClaim',
  'data',
  'spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}',
);
const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: unwanteds.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Unwanted, plural: unwanteds},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`;

describe.concurrent.for(helmMajors)('on Helm %i, a rotation', (major) => {
  test('starts from the deployed values, whatever the plan has pending', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context, major);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
    const changingAnnotations = `{roll: {{ randAlpha 9 }}, at: {{ now | date "15:04:05" | quote }}, revision: '{{ .Release.Revision }}'}`;
    workspace.extend(
      `{{ if .Values.persistence }}\n${claim}{{ end }}\n` +
        object('ConfigMap', 'marked', 'data: {user: {{ quote .Values.user }}}', changingAnnotations) +
        object(
          'Secret',
          'tls-{{ sha256sum .Values.tls.crt | trunc 8 }}',
          'stringData: {crt: {{ quote .Values.tls.crt }}}',
        ) +
        object('ConfigMap', 'test-{{ randAlpha 5 | lower }}', '', '{helm.sh/hook: test}'),
    );
    await workspace.install({ ca: ca.crt, tls });
    expect(
      await workspace.helm(
        'upgrade app ./app -f values.json --set persistence=true,colour=green,user=1000650000',
      ),
    ).toBe(0);
    workspace.write('app/crds/new.yaml', crd);
    workspace.plan({
      component: { values: { colour: 'blue' }, helmArgs: ['--set=colour=pink', '--force'], crds: 'apply' },
    });

    await workspace.succeed(rotate);
    expect(await workspace.live()).toMatchObject({
      colour: 'green',
      crt: expect.not.stringContaining(tls.crt),
    });
    expect(await workspace.kubectl('get configmap marked -o jsonpath={.data.user}')).toBe('1000650000');
    expect(
      await workspace.kubectl('get pvc data -o jsonpath={.metadata.name}{.metadata.deletionTimestamp}'),
    ).toBe('data');
    expect(await workspace.kubectl('get crd unwanteds.example.com --ignore-not-found')).toBe('');
  });

  test('is refused, with a diff, if anything else would change', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context, major);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
    const conditionalClaim = `{{ if contains ${JSON.stringify(tls.crt.split('\n')[2])} .Values.tls.crt }}\n${claim}{{ end }}`;
    workspace.extend(conditionalClaim);
    await workspace.install({ ca: ca.crt, tls });
    await workspace.refuses(
      rotate,
      /=== remove PersistentVolumeClaim data[^]*would delete PersistentVolumeClaim/,
    );
    workspace.extend(
      claim +
        object('ConfigMap', 'new', 'data: {key: {{ quote .Values.tls.key }}}', '{helm.sh/hook: pre-upgrade}'),
    );
    await workspace.refuses(
      `${rotate} --dry-run`,
      /=== add ConfigMap new[^]*also change ConfigMap \S+new.*chart app 1.0.0/,
    );

    workspace.extend(claim);
    await workspace.kubectl('scale deployment bystander --replicas=2');
    await workspace.refuses(
      rotate,
      /-  replicas: 2\n\+  replicas: 0[^]*undo what has been done to Deployment \S+bystander/,
    );
    await workspace.kubectl('delete deployment bystander');
    await workspace.refuses(rotate, /=== add Deployment.apps bystander/);
    expect(await workspace.revisions()).toBe(1);

    workspace.extend(
      claim +
        object('Secret', 'db', 'stringData: {password: {{ .Values.password | default (randAlpha 20) }}}'),
    );
    await workspace.succeed('upgrade --plan plan.yaml');
    const password = atob(await workspace.kubectl('get secret db -o jsonpath={.data.password}'));
    expect(await workspace.refuses(rotate, /makes up part of Secret \S+db anew/)).not.toContain(password);
    expect(await workspace.helm(`upgrade app ./app -f values.json --set password=${password},colour=7`)).toBe(
      1,
    );
    await workspace.refuses(
      rotate,
      /revision 3 did not finish, and has other values than the deployed revision 2/,
    );
    expect([await workspace.revisions(), existsSync(join(workspace.folder, '.belay'))]).toEqual([3, false]);
  });

  test('is done only when its certificates are in live objects', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context, major);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
    const spare = { certValue: 'spare.crt', keyValue: 'spare.key' };
    const madeUp =
      '{{ $own := genSelfSignedCert "own" nil nil 5 }}{{ $pair := .Values.own | default (dict "crt" $own.Cert "key" $own.Key) }}';
    workspace.extend(
      `${madeUp}\n${object('Secret', 'own', 'data: {crt: {{ b64enc $pair.crt }}, key: {{ b64enc $pair.key }}}')}`,
    );
    await workspace.install(
      { ca: ca.crt, copy: ca.crt, tls, spare: await workspace.leaf('spare') },
      { leaf: spare },
    );
    const findings = async () =>
      (await workspace.belay('certs check --plan plan.yaml -o json'))
        .json()
        .certificates.flatMap((row) => row.findings);
    expect(await findings()).toEqual([
      { code: 'not-deployed', message: expect.stringContaining('the chart ignores it') },
    ]);
    await workspace.refuses(rotate, /value spare.crt of app: the chart ignores it/);
    workspace.plan({
      authority: { trustedBy: ['ca', 'copy'].map((value) => ({ component: 'app', value })) },
    });
    await workspace.refuses(`${rotate} --renew-ca ca`, /value copy of app: the chart ignores it/);

    // A first certificate displaces the one that the chart made up. A controller then writes its own over it.
    const own = { certValue: 'own.crt', keyValue: 'own.key', names: ['own'] };
    const server = await workspace.serve(tls);
    workspace.plan({ leaf: { ...own, servedAt: [server.address] } });
    const running = workspace.startBelay(rotate);
    await running.waitForLog(/does not serve the new certificate/);
    const { data } = JSON.parse(await workspace.kubectl('get secret own -o json'));
    await workspace.verify(atob(data.crt), ca.crt);
    await workspace.kubectl(`patch secret own -p {"data":{"crt":"${btoa(tls.crt)}"}}`);
    server.present({ crt: atob(data.crt), key: atob(data.key) });
    expect(await running.ended).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /value own.crt of app is set, but the live Secret \S+own does not hold it/,
      ),
    });
    expect(await findings()).toMatchObject([{ code: 'not-deployed' }]);
  });
});
