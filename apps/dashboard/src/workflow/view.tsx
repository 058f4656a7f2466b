import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { linkTo, type Route } from '../route.ts';
import { useLive } from '../api/live.ts';
import type { Workflow } from '../api/schemas.ts';
import { ArchivedBadge } from '../archive/archived.tsx';
import { Badge } from '../components/badge.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { Title } from '../components/title.tsx';
import { Actions } from './actions.tsx';
import { StepDetails, WorkflowDetails } from './details.tsx';
import { Graph } from './graph.tsx';
import { Panes } from './panes.tsx';
import { Reasons } from './reasons.tsx';
import { Replaced, watchWorkflow } from './requests.ts';
import { stateOf } from './steps.ts';

export function WorkflowView({ route }: { route: Route }): VNode {
  const { namespace, name = '', query: { uid } = {} } = route;
  const identity = useMemo(() => ({ uid }), [uid]);
  const live = useLive(`${name} ${uid}`, (signal) => watchWorkflow({ namespace, name }, identity, signal));
  const title = (
    <Title route={route}>
      {live.value && <Badge state={stateOf(live.value)} />}
      {live.value && <ArchivedBadge workflow={live.value} />}
      {live.value && <Actions workflow={live.value} />}
      {live.failure instanceof Replaced && (
        <a class="button" href={linkTo({ ...route, query: { uid: live.failure.successor } })}>
          Open the new workflow
        </a>
      )}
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
  const select = (step: string | undefined): void =>
    location.replace(linkTo({ ...route, query: { ...route.query, step } }));
  return (
    <>
      <Reasons workflow={workflow} selected={selected} onSelect={select} />
      <div class="split">
        {Object.keys(nodes).length > 0 ? (
          <Panes workflow={workflow} route={route} selected={selected?.id} onSelect={select}>
            <Graph workflow={workflow} selected={selected?.id} onSelect={select} />
          </Panes>
        ) : (
          <Empty title={workflow.status.finishedAt ? 'No step ran' : 'No step has begun'}>
            {phase === 'Pending' &&
              (message ?? 'If it stays so, check that a controller runs this namespace and instance id.')}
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
