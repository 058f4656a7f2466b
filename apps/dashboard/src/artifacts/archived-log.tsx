import type { VNode } from 'preact';
import type { Step, Workflow } from '../api/schemas.ts';
import { isArchived } from '../archive/archived.tsx';
import { Log } from '../workflow/log.tsx';
import { containersOf } from '../workflow/templates.ts';
import { Preview } from './preview.tsx';

/** A step's log from its pod or, once that is gone, as `archiveLogs` stored it. */
export function LiveOrArchivedLog({ workflow, step }: { workflow: Workflow; step: Step }): VNode {
  const archived = (container: string | undefined): VNode | undefined =>
    archivedLogOf(workflow, step, container);
  if (!isArchived(workflow)) return <Log workflow={workflow} step={step} whenEmpty={archived} />;
  // A pod with this step's id would be that of a later workflow of the same name.
  return (
    <section>
      <h3>Log</h3>
      {archived(containersOf(workflow, step)[0]) ?? (
        <p class="muted">
          None was kept. Only <code>archiveLogs</code> keeps a log for longer than its pod.
        </p>
      )}
    </section>
  );
}

function archivedLogOf(workflow: Workflow, step: Step, container: string | undefined): VNode | undefined {
  // The logs of a containerSet are outputs of its pod's node.
  const pod = step.type === 'Container' ? workflow.status.nodes[step.boundaryID ?? ''] : step;
  const name = `${container}-logs`;
  if (!pod?.outputs?.artifacts.some((artifact) => artifact.name === name)) return undefined;
  return (
    <div key={name} class="stacked">
      <p class="muted">
        From the artifact <code>{name}</code>:
      </p>
      <Preview artifact={{ workflow: workflow.metadata, nodeId: pod.id, direction: 'outputs', name }} />
    </div>
  );
}
