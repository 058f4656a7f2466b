import { cpSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { expect, inject, type TestContext } from 'vitest';
import { start, type Launch } from '../../harness/belay.fixture.ts';
import { bash } from '../../harness/command.ts';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';
import { root } from '../../harness/paths.ts';
import { kill } from '../../harness/process-tree.ts';
import { helmWorkspace } from '../../harness/workspace.fixture.ts';

function startShell(script: string, launch: Launch) {
  // What `npm test` tells its children about this checkout would steer an inner npm.
  const env = {
    npm_config_local_prefix: undefined,
    npm_config_workspace: undefined,
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    // Its registry may need them.
    NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
    ...launch.env,
  };
  const [program, ...args] = bash(script);
  return start(program, args, { ...launch, env });
}

/** Its standard output. The test fails at the first command that does. */
export async function shell(script: string, launch: Launch) {
  const { status, stdout, stderr } = await startShell(script, launch).ended;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** Where a reader works: a copy of `docs/examples`, with belay, helm, kubectl and a kubeconfig of the shared cluster. */
export async function examplesWorkspace(context: TestContext) {
  const { folder: cwd, path, write, env: helm } = await helmWorkspace(context, 4, { prefix: 'docs' });
  cpSync(join(root, 'docs/examples'), cwd, { recursive: true });
  const kubeconfig = path('kubeconfig');
  cpSync(inject('kubeconfig'), kubeconfig);
  const PATH = [dirname(inject('kubectl')), join(root, 'node_modules/.bin'), helm.PATH].join(delimiter);
  const launch = (env: Launch['env']) => ({ cwd, kubeconfig, env: { ...helm, PATH, ...env } });
  const kubectl = kubectlFor(inject('kubeconfig'));
  const get = async (what: string) => JSON.parse(await kubectl(`get ${what} -o json`));
  return {
    path,
    kubectl,
    get,
    /** The values of a release of `valuesChart`. */
    valuesOf: async (namespace: string, release: string) =>
      JSON.parse(atob((await get(`-n ${namespace} secret/${release}`)).data.values)),
    write,
    run: (script: string, env?: Launch['env']) => shell(script, launch(env)),
    /** For a script whose last command serves until the test ends. */
    serve: (script: string, env?: Launch['env']) => {
      const running = startShell(script, launch(env));
      context.onTestFinished(async () => {
        kill(-Number(running.child.pid));
        await running.ended;
      });
      return running;
    },
  };
}

/** The files of a chart that keeps its values, as JSON, in a Secret with the release's name. */
export const valuesChart = (folder: string, version = '1.0.0') => ({
  [`${folder}/Chart.yaml`]: `{apiVersion: v2, name: ${basename(folder)}, version: ${version}}`,
  [`${folder}/templates/values.yaml`]: `apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {values: {{ toJson .Values | quote }}}`,
});
