import { expect, test } from 'vitest';
import { checkFlags } from '../checks/flags.ts';
import { controllerContainerIn, readController } from './deployment.ts';

const deploymentOf = (container: object) =>
  Object({
    kind: 'Deployment',
    metadata: { namespace: 'argo', name: 'c' },
    spec: { template: { spec: { containers: [container] } } },
  });

function controllerOf(line: string, more = {}) {
  const container = { command: ['workflow-controller'], args: line.split(' ').filter(Boolean), ...more };
  const configMaps = new Map([['variables', { data: { NAMESPACED: 'true', team: 'shop' } }]]);
  return readController(deploymentOf(container), container, configMaps);
}

test.for([
  [{ command: ['/bin/workflow-controller'], image: 'mirror/anything' }, true],
  [{ image: 'quay.io/argoproj/workflow-controller:v3.4.8@sha256:00' }, true],
  [{ image: 'registry:5000/bitnami/argo-workflow-controller' }, true],
  [{ image: 'quay.io/argoproj/argocli:v4.1.2' }, false],
  [{ image: 'workflow-controller/other' }, false],
] as const)('%j is the controller: %s', ([container, isController]) => {
  expect(controllerContainerIn(deploymentOf(container)) !== undefined).toBe(isController);
});

const team = { name: 'TEAM', valueFrom: { configMapKeyRef: { name: 'variables', key: 'team' } } };

test.for<[string, object, object]>([
  ['', {}, { ownNamespace: 'argo', watched: undefined, configMap: 'workflow-controller-configmap' }],
  ['--configmap mine --namespaced', {}, { watched: 'argo', configMap: 'mine' }],
  ['--namespaced=false --managed-namespace shop', {}, { watched: undefined }],
  ['-n=other --namespaced', {}, { ownNamespace: 'other', watched: 'other' }],
  ['--namespaced --managed-namespace=$(TEAM)', { env: [team] }, { ownNamespace: 'argo', watched: 'shop' }],
  ['', { envFrom: [{ prefix: 'ARGO_', configMapRef: { name: 'variables' } }] }, { watched: 'argo' }],
  ['--configmap flag', { env: [{ name: 'ARGO_CONFIGMAP', value: 'variable' }] }, { configMap: 'flag' }],
])('the scope of %j with %j', ([line, more, scope]) => {
  expect(controllerOf(line, more)).toMatchObject(scope);
});

const fromSecret = (name: string) => ({
  env: [{ name, valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }],
});

test.for<[string, object, string[], string[]?]>([
  [
    '--loglevel info --qps 30',
    { env: [{ name: 'LEADER_ELECTION_IDENTITY' }, { name: 'TZ', value: 'UTC' }] },
    [],
  ],
  ['--workflow-workers 8 --burst=9', {}, ['warning: --workflow-workers, --burst will have no effect']],
  [
    '--token hunter2',
    {},
    ['warning: --token is not taken by Belay'],
    ['error: --token is not taken by Belay'],
  ],
  ['--loglevel warning', {}, ['error: --loglevel has a value that Belay does not take']],
  ['--kubeconfig /other', {}, ['error: --kubeconfig may point it at another cluster than this one']],
  [
    '--configmap $(NAME)',
    fromSecret('NAME'),
    ['error: --configmap has a value that the check cannot read', 'warning: NAME will have no effect'],
  ],
  ['', fromSecret('ARGO_NAMESPACED'), ['error: ARGO_NAMESPACED has a value that the check cannot read']],
])('the findings of %j with %j', ([line, more, withChart, inPlace = withChart]) => {
  const findings = (isInPlace: boolean) =>
    checkFlags(controllerOf(line, more), isInPlace).map(({ severity, message }) => `${severity}: ${message}`);
  expect([findings(false), findings(true)]).toEqual([withChart, inPlace]);
});
