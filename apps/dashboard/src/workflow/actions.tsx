import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { linkTo } from '../route.ts';
import { useAction } from '../api/live.ts';
import type { Workflow } from '../api/schemas.ts';
import { Confirmation } from '../components/confirm.tsx';
import { sendAction } from './requests.ts';
import { stateOf } from './steps.ts';

const consequences = {
  Suspend: 'Steps that have begun go on. No other begins until it is resumed.',
  Resume: 'New steps begin again. A step that waits for approval goes on waiting.',
  Stop: 'Steps that have begun are ended. Its exit handlers run.',
  Terminate: 'Steps that have begun are ended. Its exit handlers do not run.',
  Retry: 'Failed steps run again, and their pods and logs are deleted. Steps that succeeded are kept.',
  Resubmit: 'A new workflow runs every step again.',
};
type Verb = keyof typeof consequences;

function verbsFor({ spec, status }: Workflow): Verb[] {
  if (status.finishedAt) return status.phase === 'Succeeded' ? ['Resubmit'] : ['Retry', 'Resubmit'];
  if (spec.shutdown === 'Terminate') return [];
  return spec.shutdown ? ['Terminate'] : [spec.suspend ? 'Resume' : 'Suspend', 'Stop', 'Terminate'];
}

export function Actions({ workflow }: { workflow: Workflow }): VNode {
  const [confirming, setConfirming] = useState<Verb>();
  const { isDisabled } = useAction();
  const carryOut = async (verb: Verb): Promise<void> => {
    const body = verb === 'Resume' ? { keepSuspendSteps: true } : {};
    const { namespace, name, uid } = (await sendAction(workflow, verb.toLowerCase(), body)).metadata;
    if (uid !== workflow.metadata.uid)
      location.assign(linkTo({ section: 'workflows', namespace, name, query: { uid } }));
  };
  return (
    <div class="buttons">
      {verbsFor(workflow).map((verb) => (
        <button key={verb} disabled={isDisabled} onClick={() => setConfirming(verb)}>
          {verb}
        </button>
      ))}
      {confirming && (
        <Confirmation
          question={`${confirming} ${workflow.metadata.name}?`}
          verb={confirming}
          obstacle={
            verbsFor(workflow).includes(confirming)
              ? undefined
              : `The workflow has changed meanwhile. Its state is now: ${stateOf(workflow)}.`
          }
          request={() => carryOut(confirming)}
          onClose={() => setConfirming(undefined)}
        >
          {consequences[confirming]}
        </Confirmation>
      )}
    </div>
  );
}
