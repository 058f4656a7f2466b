import type { VNode } from 'preact';
import { linkTo, type Address } from '../address.ts';
import { ask, path } from '../api/http.ts';
import { useAction, useLive } from '../api/live.ts';
import * as shapes from '../api/shapes.ts';
import { fieldOf, onSubmit, ParameterField, type FieldReader } from '../parts/forms.tsx';
import { Loaded, Notice } from '../parts/notices.tsx';
import { Title } from '../parts/title.tsx';

export function descriptionOf({ metadata }: shapes.WorkflowTemplate): string | undefined {
  return metadata.annotations?.['workflows.argoproj.io/description'];
}

export function SubmitView({ address }: { address: Address }): VNode {
  const { namespace, name = '', query } = address;
  const url =
    query?.scope === 'cluster'
      ? path`api/v1/cluster-workflow-templates/${name}`
      : path`api/v1/workflow-templates/${namespace}/${name}`;
  const live = useLive(url, (signal) => ask(url, shapes.workflowTemplate, { signal }));
  return (
    <>
      <Title address={address} />
      <Loaded live={live}>{(template) => <SubmitForm template={template} namespace={namespace} />}</Loaded>
    </>
  );
}

function SubmitForm({
  template,
  namespace,
}: {
  template: shapes.WorkflowTemplate;
  namespace: string;
}): VNode {
  const { metadata, spec } = template;
  const parameters = spec.arguments?.parameters ?? [];
  const { isBusy, failure, run } = useAction();
  const submit = async (field: FieldReader): Promise<void> => {
    // What was left alone stays the template's to decide.
    const changed = parameters.filter((parameter) => field(fieldOf(parameter)) !== (parameter.value ?? ''));
    const body = {
      resourceKind: metadata.namespace ? 'WorkflowTemplate' : 'ClusterWorkflowTemplate',
      resourceName: metadata.name,
      submitOptions: {
        entryPoint: field('entrypoint'),
        parameters: changed.map((parameter) => `${parameter.name}=${field(fieldOf(parameter))}`),
      },
    };
    const url = path`api/v1/workflows/${metadata.namespace || field('namespace').trim()}/submit`;
    const made = await ask(url, shapes.workflow, { method: 'POST', body });
    location.assign(linkTo({ section: 'workflows', ...made.metadata }));
  };
  const names = spec.templates.map(({ name }) => name);
  return (
    <form class="card fields narrow" onSubmit={onSubmit((field) => run(() => submit(field)))}>
      {descriptionOf(template) && <p>{descriptionOf(template)}</p>}
      {!metadata.namespace && (
        <label>
          Run in the namespace
          <input name="namespace" defaultValue={namespace} required pattern="\s*[a-z0-9\-]+\s*" />
        </label>
      )}
      {parameters.map((parameter) => (
        <ParameterField key={parameter.name} parameter={parameter} />
      ))}
      <label>
        Entrypoint
        <select name="entrypoint">
          {names.map((name) => (
            <option key={name} value={name} selected={name === spec.entrypoint}>
              {name}
            </option>
          ))}
        </select>
      </label>
      {failure && <Notice tone="bad">{failure.message}</Notice>}
      <div class="buttons">
        <button class="primary" disabled={isBusy}>
          Submit
        </button>
      </div>
    </form>
  );
}
