import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Step, Workflow } from '../api/schemas.ts';
import { Empty } from '../components/notices.tsx';
import { matches, Search } from '../components/search.tsx';
import { pathOf, sortedByStart } from '../workflow/steps.ts';
import { ArtifactItem } from './preview.tsx';

type Artifact = NonNullable<Step['outputs']>['artifacts'][number];

const pageSize = 50;
/** Their outputs repeat those of the steps in them. */
const groups = new Set(['Steps', 'StepGroup', 'DAG', 'TaskGroup', 'Retry']);

function isLog({ name, path }: Artifact): boolean {
  return !path && name.endsWith('-logs');
}

interface ArtifactListProps {
  readonly workflow: Workflow;
  readonly onSelect: (id: string) => void;
}

/** The output artifacts and archived logs of all steps. */
export function ArtifactList({ workflow, onSelect }: ArtifactListProps): VNode {
  const { metadata, status } = workflow;
  const [filter, setFilter] = useState('');
  const [count, setCount] = useState(pageSize);
  const steps = Object.values(status.nodes).filter(
    ({ type, outputs }) => !groups.has(type) && outputs?.artifacts.length,
  );
  const all = sortedByStart(steps).flatMap((step) =>
    (step.outputs?.artifacts ?? []).map((artifact) => ({ step, artifact })),
  );
  if (all.length === 0)
    return (
      <Empty title="No artifacts">
        No step has stored one. Logs are stored only with <code>archiveLogs</code>.
      </Empty>
    );
  const found = all.filter(({ step, artifact }) => matches(filter, artifact.name, pathOf(workflow, step)));
  return (
    <section class="card stacked" aria-label="Artifacts">
      <div class="buttons">
        <Search label="Filter by name or step" value={filter} onChange={setFilter} />
        <span class="muted" role="status">
          {Math.min(count, found.length).toLocaleString('en')} of {all.length.toLocaleString('en')} shown
        </span>
      </div>
      <ul class="artifacts">
        {found.slice(0, count).map(({ step, artifact }) => (
          <ArtifactItem
            key={`${step.id} ${step.startedAt} ${artifact.name}`}
            artifact={{ workflow: metadata, nodeId: step.id, direction: 'outputs', name: artifact.name }}
            isDeleted={artifact.deleted}
            note={
              <>
                {isLog(artifact) ? 'log' : 'output'} of{' '}
                <button class="link" title={step.name} onClick={() => onSelect(step.id)}>
                  {pathOf(workflow, step)}
                </button>
              </>
            }
          />
        ))}
      </ul>
      {found.length > count && <button onClick={() => setCount(count + pageSize)}>Show more</button>}
    </section>
  );
}

interface StepProps {
  readonly workflow: Workflow;
  readonly step: Step;
}

export function StepArtifacts({ workflow: { metadata }, step }: StepProps): VNode | undefined {
  const all = (['inputs', 'outputs'] as const).flatMap((direction) =>
    (step[direction]?.artifacts ?? []).map((artifact) => ({ direction, artifact })),
  );
  if (all.length === 0) return undefined;
  return (
    <section>
      <h3>Artifacts</h3>
      <ul class="artifacts">
        {all.map(({ direction, artifact }) => (
          <ArtifactItem
            key={`${direction} ${artifact.name}`}
            artifact={{ workflow: metadata, nodeId: step.id, direction, name: artifact.name }}
            isDeleted={artifact.deleted}
            note={direction === 'inputs' ? 'input' : isLog(artifact) ? 'log' : 'output'}
          />
        ))}
      </ul>
    </section>
  );
}
