import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { linkTo, type Route } from '../route.ts';
import { useLive } from '../api/live.ts';
import type { Step, Wait, Workflow } from '../api/schemas.ts';
import { Badge } from '../components/badge.tsx';
import { Empty, Loaded, ErrorNotice } from '../components/notices.tsx';
import { Title } from '../components/title.tsx';
import { Actions } from './actions.tsx';
import { StepDetails, WorkflowDetails } from './details.tsx';
import { Graph } from './graph.tsx';
import { FailureCard, WaitCard } from './reasons.tsx';
import { watchWorkflow, watchWaits } from './requests.ts';
import { failedSteps, stateOf, waitingSteps } from './steps.ts';

const mostCards = 4;

export function WorkflowView({ route }: { route: Route }): VNode {
  const { namespace, name = '' } = route;
  const live = useLive(name, (signal) => watchWorkflow({ namespace, name }, signal));
  const title = (
    <Title route={route}>
      {live.value && <Badge state={stateOf(live.value)} />}
      {live.value && <Actions workflow={live.value} />}
    </Title>
  );
  return (
    <Loaded live={live} heading={title}>
      {(workflow) => <Body workflow={workflow} route={route} />}
    </Loaded>
  );
}

function Body({ workflow, route }: { workflow: Workflow; route: Route }): VNode {
  const { nodes, phase, message } = workflow.status;
  const selected = Object.values(nodes).find(({ id }) => id === route.query?.step);
  const select = (step: string | undefined): void => location.replace(linkTo({ ...route, query: { step } }));
  return (
    <>
      <Reasons workflow={workflow} selected={selected} onSelect={select} />
      <div class="split">
        {Object.keys(nodes).length > 0 ? (
          <Graph steps={nodes} selected={selected?.id} onSelect={select} />
        ) : (
          <Empty title={workflow.status.finishedAt ? 'No step ran' : 'No step has begun'}>
            {message ??
              (phase === 'Pending' &&
                'If it stays so, check that a controller runs this namespace and instance id.')}
          </Empty>
        )}
        <aside class="card details" aria-label="Details">
          {selected ? (
            <StepDetails
              key={selected.id}
              workflow={workflow}
              step={selected}
              onClose={() => select(undefined)}
            />
          ) : (
            <WorkflowDetails workflow={workflow} />
          )}
        </aside>
      </div>
    </>
  );
}

interface ReasonsProps {
  readonly workflow: Workflow;
  readonly selected: Step | undefined;
  readonly onSelect: (id: string) => void;
}

/** Why it is waiting, or why it failed. Of many steps it shows the first few, and the selected one. */
function Reasons({ workflow, selected, onSelect }: ReasonsProps): VNode | undefined {
  const hasFailed = ['Failed', 'Error'].includes(workflow.status.phase);
  const all = hasFailed ? failedSteps(workflow) : waitingSteps(workflow);
  const shown = all.slice(0, mostCards);
  if (selected && all.includes(selected) && !shown.includes(selected)) shown.splice(-1, 1, selected);

  const ids = shown.filter(({ type, phase }) => type === 'Pod' && phase === 'Running').map(({ id }) => id);
  const live = useLive(ids.join(), (signal) => watchWaits(workflow.metadata, ids, signal));
  // A card keeps its clauses while the stream is opened again for another set of steps.
  const known = useRef<readonly Wait[]>([]);
  known.current = ids.flatMap(
    (id) => [...(live.value ?? []), ...known.current].find(({ node }) => node === id) ?? [],
  );

  if (shown.length === 0) return undefined;
  const title = hasFailed ? 'Why it failed' : 'Why it is waiting';
  return (
    <section class="reasons" aria-label={title}>
      <h2>
        {title}
        {all.length > shown.length && (
          <small>
            {shown.length} of {all.length.toLocaleString('en')} steps. Select another in the graph.
          </small>
        )}
      </h2>
      <ErrorNotice failure={live.failure} />
      <div class="cards">
        {shown.map((step) =>
          hasFailed ? (
            <FailureCard key={step.id} {...{ step, onSelect }} />
          ) : (
            <WaitCard
              key={step.id}
              {...{ workflow, step, onSelect }}
              wait={known.current.find(({ node }) => node === step.id)}
            />
          ),
        )}
      </div>
    </section>
  );
}
