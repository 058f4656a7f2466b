import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import * as z from 'zod/mini';
import { linkTo, queryString } from '../route.ts';
import { fetchJson, path } from '../api/http.ts';
import { poll, useLive } from '../api/live.ts';
import type { Workflow } from '../api/schemas.ts';
import { Badge, StatusIcon, toneOf, type Tone } from '../components/badge.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { asSentence } from '../components/partial.tsx';
import { Table } from '../components/table.tsx';

const text = z.optional(z.string());
const written = z.object({
  nodeId: text,
  action: text,
  kind: text,
  namespace: text,
  name: text,
  cluster: text,
  state: z.enum(['created', 'exists', 'other', 'deleting', 'absent', 'unknown']),
  problem: text,
});
const page = z.object({ objects: z.array(written), next: z.optional(z.number()) });
type Written = z.output<typeof written>;

const states: Record<Written['state'], readonly [label: string, tone: Tone, note?: string]> = {
  created: ['Exists', 'good', 'This workflow created it.'],
  exists: ['Exists', 'good'],
  other: ['Another object', 'warn', 'The one that has this name was not created by this workflow.'],
  deleting: ['Being deleted', 'warn'],
  absent: ['Not found', 'idle'],
  unknown: ['Unknown', 'idle'],
};

interface ObjectListProps {
  readonly workflow: Workflow;
  readonly onSelect: (id: string) => void;
}

export function ObjectList({ workflow, onSelect }: ObjectListProps): VNode {
  const { namespace, name, uid } = workflow.metadata;
  /** Of the pages up to the one that is shown. */
  const [offsets, setOffsets] = useState([0]);
  const offset = offsets.at(-1) ?? 0;
  const url =
    path`belay/v1/workflows/${namespace}/${name}/objects` + queryString({ uid, offset: String(offset) });
  const live = useLive(url, (signal) => poll(() => fetchJson(url, page, { signal }), signal));
  return (
    <section class="stacked" aria-label="Objects">
      <Loaded live={live}>
        {({ objects, next }) => (
          <>
            {objects.length === 0 ? (
              <Empty title="No objects">No resource step or Helm step has written one.</Empty>
            ) : (
              <Table columns={['Object', 'Step', 'State now']}>
                {objects.map((object, index) => (
                  <Row key={offset + index} {...{ object, workflow, onSelect }} />
                ))}
              </Table>
            )}
            {(offset > 0 || next !== undefined) && (
              <nav class="pager" aria-label="Pages">
                <span class="muted">
                  {offset + 1} to {offset + objects.length}
                  {next !== undefined && ', and there are more'}
                </span>
                {offset > 0 && <button onClick={() => setOffsets(offsets.slice(0, -1))}>Previous</button>}
                {next !== undefined && <button onClick={() => setOffsets([...offsets, next])}>Next</button>}
              </nav>
            )}
            <p class="muted">
              What a container or a script does to a cluster is not known, and is not listed.
            </p>
          </>
        )}
      </Loaded>
    </section>
  );
}

function Row({ object, workflow, onSelect }: ObjectListProps & { object: Written }): VNode {
  const { nodeId, action, kind, namespace, name, cluster, state, problem } = object;
  const step = nodeId === undefined ? undefined : workflow.status.nodes[nodeId];
  const [label, tone, note = problem && asSentence(problem)] = states[state];
  return (
    <tr>
      <th scope="row" class="wrap">
        {action === 'helm' && state === 'exists' && namespace ? (
          <a href={linkTo({ section: 'releases', namespace, name })}>{name}</a>
        ) : (
          (name ?? 'Unknown objects')
        )}
        <small>
          {kind}
          {namespace && ` in ${namespace}`}
          {cluster && kind && ', '}
          {cluster && <strong>cluster {cluster}</strong>}
        </small>
      </th>
      <td class="wrap">
        {step && (
          <button class="link with-icon" title={step.name} onClick={() => onSelect(step.id)}>
            <StatusIcon tone={toneOf(step.phase)} label={step.phase} />
            {step.displayName ?? step.name}
          </button>
        )}{' '}
        <small>{nodeId === undefined ? 'the workflow itself' : action}</small>
      </td>
      <td class="wrap">
        <Badge state={label} tone={tone} /> {note && <small>{note}</small>}
      </td>
    </tr>
  );
}
