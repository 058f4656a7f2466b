import type { VNode } from 'preact';
import { linkTo, type Route } from '../route.ts';
import { fetchJson, path } from '../api/http.ts';
import { useAction, useLive } from '../api/live.ts';
import { workflow, workflowTemplate, type WorkflowTemplate } from '../api/schemas.ts';
import { fieldOf, onSubmit, ParameterField, type FieldReader } from '../components/forms.tsx';
import { Loaded, Notice } from '../components/notices.tsx';
import { Title } from '../components/title.tsx';

export function descriptionOf({ metadata }: WorkflowTemplate): string | undefined {
  return metadata.annotations?.['workflows.argoproj.io/description'];
}

export function SubmitView({ route }: { route: Route }): VNode {
  const { namespace, name = '', query } = route;
  const url =
    query?.scope === 'cluster'
      ? path`api/v1/cluster-workflow-templates/${name}`
      : path`api/v1/workflow-templates/${namespace}/${name}`;
  const live = useLive(url, (signal) => fetchJson(url, workflowTemplate, { signal }));
  return (
    <>
      <Title route={route} />
      <Loaded live={live}>{(template) => <SubmitForm template={template} namespace={namespace} />}</Loaded>
    </>
  );
}

function SubmitForm({ template, namespace }: { template: WorkflowTemplate; namespace: string }): VNode {
  const { metadata, spec } = template;
  const parameters = spec.arguments?.parameters ?? [];
  const { isDisabled, failure, run } = useAction();
  const submit = async (field: FieldReader): Promise<void> => {
    // Only changed parameters are sent, so the template decides the others.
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
    const created = await fetchJson(url, workflow, { method: 'POST', body });
    location.assign(linkTo({ section: 'workflows', ...created.metadata }));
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
        <button class="primary" disabled={isDisabled}>
          Submit
        </button>
      </div>
    </form>
  );
}
