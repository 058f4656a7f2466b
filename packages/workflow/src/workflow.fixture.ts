import { formatPath, isJsonObject, listAt, parseYaml, type Json, type JsonObject } from '@belay/core';
import { readWorkflow, type ReadOptions, type Workflow } from './index.ts';

export function yaml(text: string): Json {
  return parseYaml(text)[0]?.value ?? null;
}

/** Every test workflow can call these. The simulator goes by the first word of a step's manifest. */
const stockTemplates = listAt(
  yaml(`
    - {name: ok, resource: {action: create, manifest: ok}}
    - {name: fail, resource: {action: create, manifest: fail}}
    - {name: error, resource: {action: create, manifest: error}}
    - {name: hang, resource: {action: create, manifest: hang}}
    - name: echo
      inputs: {parameters: [{name: text}]}
      resource: {action: create, manifest: '{{inputs.parameters.text}}'}
      outputs: {parameters: [{name: text, valueFrom: {jsonPath: '{.text}'}}]}
  `),
);

/** The Workflow `wf` around a spec, with the entrypoint `main` and the stock templates after its own. */
export function documentOf(spec: string | JsonObject): JsonObject {
  const own = typeof spec === 'string' ? yaml(spec) : spec;
  if (!isJsonObject(own)) throw new Error('a spec is a map');
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: {
      name: 'wf',
      namespace: 'apps',
      uid: 'uid-1',
      creationTimestamp: '2024-03-05T14:07:09Z',
      labels: { team: 'blue' },
      annotations: { 'example.com/owner': 'ada' },
    },
    spec: { entrypoint: 'main', ...own, templates: [...listAt(own, 'templates'), ...stockTemplates] },
  };
}

/** Problems come as `path: message`, by severity. */
export async function read(document: Json, options: Partial<ReadOptions> = {}) {
  const { workflow, problems } = await readWorkflow(document, {
    strict: true,
    aboutToRun: true,
    validators: { resource: async () => [], helm: async () => [] },
    ...options,
  });
  const lines = (wanted: string) =>
    problems
      .filter(({ severity }) => severity === wanted)
      .map(({ path, message }) => `${formatPath(path)}: ${message}`);
  return { workflow, problems, errors: lines('error'), warnings: lines('warning') };
}

export async function validWorkflow(
  spec: string | JsonObject,
  options: Partial<ReadOptions> = {},
): Promise<Workflow> {
  const { workflow, errors } = await read(documentOf(spec), options);
  if (workflow === undefined) throw new Error(errors.join('\n'));
  return workflow;
}
