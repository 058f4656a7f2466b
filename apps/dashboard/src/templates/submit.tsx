import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { linkTo, type Route } from '../route.ts';
import { fetchJson, path, RequestError } from '../api/http.ts';
import { poll, useAction, useLive } from '../api/live.ts';
import { workflow, workflowTemplate, type WorkflowTemplate } from '../api/schemas.ts';
import { onSubmit, ParameterField, type FieldReader } from '../components/forms.tsx';
import { Loaded, Notice } from '../components/notices.tsx';
import { fieldOf } from '../components/parameters.ts';
import { Title } from '../components/title.tsx';
import { fieldsOf, parametersFor, stillFits } from './submission.ts';

export function descriptionOf({ metadata }: WorkflowTemplate): string | undefined {
  return metadata.annotations?.['workflows.argoproj.io/description'];
}

export function SubmitView({ route }: { route: Route }): VNode {
  const { namespace, name = '', query } = route;
  const url =
    query?.scope === 'cluster'
      ? path`api/v1/cluster-workflow-templates/${name}`
      : path`api/v1/workflow-templates/${namespace}/${name}`;
  const read = (signal?: AbortSignal): Promise<WorkflowTemplate> =>
    fetchJson(url, workflowTemplate, { signal });
  const live = useLive(url, (signal) => poll(() => read(signal), signal));
  return (
    <Loaded live={live} heading={<Title route={route} />}>
      {(latest) => <Versions {...{ latest, read, namespace }} />}
    </Loaded>
  );
}

interface VersionsProps {
  readonly latest: WorkflowTemplate;
  readonly read: () => Promise<WorkflowTemplate>;
  /** Where a cluster template would run. */
  readonly namespace: string;
}

const versionOf = ({ metadata }: WorkflowTemplate): string => `${metadata.uid} ${metadata.generation}`;

/** Keeps to one version of the template until the user asks for another, so that no field changes under them. */
function Versions(props: VersionsProps): VNode {
  const [shown, setShown] = useState(props.latest);
  return <SubmitForm key={versionOf(shown)} {...props} shown={shown} onLoad={setShown} />;
}

interface FormProps extends VersionsProps {
  readonly shown: WorkflowTemplate;
  readonly onLoad: (template: WorkflowTemplate) => void;
}

function SubmitForm({ shown, latest, read, namespace, onLoad }: FormProps): VNode {
  const { metadata, spec } = shown;
  const names = spec.templates.flatMap(({ name }) => name ?? []);
  const [entrypoint, setEntrypoint] = useState(names.find((name) => name === spec.entrypoint) ?? '');
  const fields = fieldsOf(shown, entrypoint);
  const { isDisabled, failure, run } = useAction();
  // For a moment after a new version is loaded, the one that was polled is the older.
  const isOutdated =
    latest.metadata.uid === metadata.uid
      ? (latest.metadata.generation ?? 0) > (metadata.generation ?? 0)
      : latest.metadata.creationTimestamp >= metadata.creationTimestamp;

  const submit = async (field: FieldReader): Promise<void> => {
    const current = await read();
    if (!stillFits(shown, current, entrypoint))
      throw new RequestError(409, 'Nothing was submitted, because the template no longer matches this form.');
    const body = {
      resourceKind: metadata.namespace ? 'WorkflowTemplate' : 'ClusterWorkflowTemplate',
      resourceName: metadata.name,
      uid: current.metadata.uid,
      generation: current.metadata.generation,
      submitOptions: {
        entryPoint: entrypoint,
        parameters: parametersFor(fields, (each) => field(fieldOf(each))),
      },
    };
    const url = path`api/v1/workflows/${metadata.namespace || field('namespace').trim()}/submit`;
    const created = await fetchJson(url, workflow, { method: 'POST', body });
    location.assign(linkTo({ section: 'workflows', ...created.metadata }));
  };
  return (
    <form class="card fields narrow" onSubmit={onSubmit((field) => run(() => submit(field)))}>
      {descriptionOf(shown) && <p>{descriptionOf(shown)}</p>}
      {!metadata.namespace && (
        <label>
          Run in the namespace
          <input name="namespace" defaultValue={namespace} required pattern="\s*[a-z0-9\-]+\s*" />
        </label>
      )}
      <label>
        Entrypoint
        <select required value={entrypoint} onChange={(event) => setEntrypoint(event.currentTarget.value)}>
          {entrypoint === '' && <option value="" />}
          {names.map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </label>
      {fields.map((field) => (
        <ParameterField key={field.isInput ? `${entrypoint} ${field.name}` : field.name} parameter={field} />
      ))}
      {failure && <Notice tone="bad">{failure.message}</Notice>}
      {(isOutdated || failure?.status === 409) && (
        <Notice tone="warn">
          <strong>The template has changed since you opened this form.</strong>
          {!failure &&
            stillFits(shown, latest, entrypoint) &&
            ' A run gets its new steps, with the values above.'}
          <button type="button" class="link" onClick={() => run(() => read().then(onLoad))}>
            Load the new version
          </button>
        </Notice>
      )}
      <div class="buttons">
        <button class="primary" disabled={isDisabled}>
          Submit
        </button>
      </div>
    </form>
  );
}
