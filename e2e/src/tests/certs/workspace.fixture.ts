import { createServer } from 'node:tls';
import type { TestContext } from 'vitest';
import type { Launch } from '../../harness/belay.fixture.ts';
import { writeChart, type HelmMajor } from '../../harness/helm.ts';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { pkiIn } from '../../harness/pki.fixture.ts';
import { helmWorkspace } from '../../harness/workspace.fixture.ts';

/** With no replicas a workload is ready at once, and its generation counts its restarts. */
const workload = (name: string, spec: string, annotations = '{}') => `
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}}
spec:
  replicas: 0
  selector: {matchLabels: {app: ${name}}}
  template:
    metadata: {labels: {app: ${name}}, annotations: ${annotations}}
    spec: {containers: [{name: main, image: example.invalid/app}], ${spec}}`;

const template = `
apiVersion: v1
kind: Secret
metadata: {name: tls, annotations: {{ toJson (.Values.annotations | default dict) }}}
type: kubernetes.io/tls
{{ if .Values.base64 }}data{{ else }}stringData{{ end }}: {tls.crt: {{ quote .Values.tls.crt }}, tls.key: {{ quote .Values.tls.key }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: trust}
data: {ca.crt: {{ quote .Values.ca }}, colour: {{ .Values.colour | default "red" }}}
---
apiVersion: v1
kind: Secret
metadata: {name: signer}
stringData: {{ toJson (.Values.signer | default dict) }}
${workload('presenter', 'volumes: [{name: tls, secret: {secretName: tls}}]')}
${workload('checksummed', 'volumes: [{name: tls, projected: {sources: [{secret: {name: tls}}]}}]', '{sum: {{ sha256sum .Values.tls.crt | quote }}}')}
${workload('verifier', 'volumes: [{name: trust, configMap: {name: trust}}]')}
${workload('listed', '')}
${workload('bystander', '')}
`;

/** A folder with a plan for one release, `app`, in a namespace of its own. */
export async function certWorkspace(context: TestContext, major: HelmMajor = 4) {
  const { onTestFinished, expect } = context;
  const workspace = await helmWorkspace(context, major, { prefix: 'certs' });
  const { folder, namespace, kubectl, launch } = workspace;
  const pki = pkiIn(folder);
  const get = async (what: string) => JSON.parse(await kubectl(`get ${what} -o json`));
  const startBelay = (line: string, more?: Launch) => workspace.startBelay(line.split(' '), more);
  const belay = async (line: string, more?: Launch) => {
    const ended = await startBelay(line, more).ended;
    if (/PRIVATE KEY|LS0tLS1CRUdJTi/.test(ended.stdout + ended.stderr)) throw new Error('PEM was printed');
    return ended;
  };
  const succeed = async (line: string, more?: Launch) => {
    const ended = await belay(line, more);
    if (ended.status !== 0) throw new Error(`belay ${line} ended with ${ended.status}:\n${ended.stderr}`);
    return ended;
  };
  const plan = ({ authority = {}, leaf = {}, component = {}, ...more }: Record<string, object> = {}) => {
    const document = {
      apiVersion: 'belay/v1',
      kind: 'UpgradePlan',
      components: [
        {
          name: 'app',
          namespace,
          createNamespace: true,
          chart: './app',
          valuesFiles: ['values.json'],
          ...component,
        },
      ],
      authorities: [
        {
          name: 'ca',
          certFile: 'pki/ca.crt',
          keyFile: 'pki/ca.key',
          trustedBy: [{ component: 'app', value: 'ca' }],
          restart: [`${namespace}/deploy/listed`],
          ...authority,
        },
      ],
      certificates: [
        {
          name: 'web',
          authority: 'ca',
          component: 'app',
          certValue: 'tls.crt',
          keyValue: 'tls.key',
          ...leaf,
        },
      ],
      ...more,
    };
    pki.write('plan.yaml', JSON.stringify(document));
  };
  await writeChart(folder, 'app', template);

  return {
    ...pki,
    folder,
    namespace,
    kubectl,
    startBelay,
    belay,
    succeed,
    plan,
    async helm(line: string) {
      const ended = await launch('helm', [...line.split(' '), '-n', namespace]).ended;
      return ended.status;
    },
    /** Puts a second template in the chart. */
    extend: (text: string) => pki.write('app/templates/more.yaml', text),
    /** The exit status is 2, and standard error matches. */
    async refuses(line: string, message: RegExp) {
      const { status, stderr } = await belay(line);
      expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(message) });
      return stderr;
    },
    async install(values: object, planned?: Parameters<typeof plan>[0]) {
      pki.write('values.json', JSON.stringify(values));
      plan(planned);
      await succeed('upgrade --plan plan.yaml');
    },
    async live() {
      const [tls, trust, signer] = (await get('secret/tls configmap/trust secret/signer')).items;
      const [crt = '', key = '', signerCrt = '', signerKey = ''] = [
        tls.data['tls.crt'],
        tls.data['tls.key'],
        signer.data?.crt,
        signer.data?.key,
      ].map((text = '') => atob(text));
      return { crt, key, ca: String(trust.data['ca.crt']), colour: trust.data.colour, signerCrt, signerKey };
    },
    restarts: async () =>
      Object.fromEntries(
        (await get('deployments')).items.map(({ metadata }) => [metadata.name, metadata.generation - 1]),
      ),
    revisions: async () => (await get('secrets -l owner=helm')).items.length,
    /** A TLS server on loopback. */
    async serve(pair: { crt: string; key: string }) {
      const server = createServer({ cert: pair.crt, key: pair.key }, (socket) =>
        socket.on('error', () => {}),
      );
      const port = await listenOnLoopback(server);
      onTestFinished(() => void server.close());
      return {
        address: `127.0.0.1:${port}`,
        present: ({ crt, key }: typeof pair) => server.setSecureContext({ cert: crt, key }),
      };
    },
  };
}
