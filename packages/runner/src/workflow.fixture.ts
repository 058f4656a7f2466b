import { readWorkflow } from '@belay/workflow';

/** Its entrypoint is `main`, and `step` calls its one other template. */
export async function workflowOf(main: object, spec = {}) {
  const leaf = { name: 'leaf', resource: { action: 'get', flags: ['namespace', 'default'] } };
  const document = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name: 'wf', uid: 'uid' },
    spec: { entrypoint: 'main', templates: [{ name: 'main', ...main }, leaf], ...spec },
  };
  const options = { strict: true, aboutToRun: true, validators: { resource: async () => [] } };
  const { workflow, problems } = await readWorkflow(document, options);
  if (workflow === undefined) throw new Error(JSON.stringify(problems));
  return workflow;
}

export const step = (name: string) => ({ name, template: 'leaf' });
