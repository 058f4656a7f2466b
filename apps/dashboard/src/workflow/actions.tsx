import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { linkTo } from '../route.ts';
import { useAction } from '../api/live.ts';
import type { Workflow } from '../api/schemas.ts';
import { Notice } from '../components/notices.tsx';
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
  return (
    <div class="buttons">
      {verbsFor(workflow).map((verb) => (
        <button key={verb} disabled={isDisabled} onClick={() => setConfirming(verb)}>
          {verb}
        </button>
      ))}
      {confirming && (
        <Confirmation workflow={workflow} verb={confirming} onClose={() => setConfirming(undefined)} />
      )}
    </div>
  );
}

interface ConfirmationProps {
  readonly workflow: Workflow;
  readonly verb: Verb;
  readonly onClose: () => void;
}

function Confirmation({ workflow, verb, onClose }: ConfirmationProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const { isDisabled, failure, run } = useAction();
  const confirm = async (): Promise<void> => {
    const body = verb === 'Resume' ? { keepSuspendSteps: true } : {};
    const { namespace, name, uid } = (await sendAction(workflow, verb.toLowerCase(), body)).metadata;
    dialog.current?.close();
    if (uid !== workflow.metadata.uid)
      location.assign(linkTo({ section: 'workflows', namespace, name, query: { uid } }));
  };
  const isOvertaken = !isDisabled && !verbsFor(workflow).includes(verb);
  return (
    <dialog ref={dialog} class="card" aria-labelledby="question" onClose={onClose}>
      <div class="fields">
        <h2 id="question">
          {verb} {workflow.metadata.name}?
        </h2>
        <p>{consequences[verb]}</p>
        {isOvertaken && (
          <Notice tone="warn">
            The workflow has changed meanwhile. Its state is now: {stateOf(workflow)}.
          </Notice>
        )}
        {failure && <Notice tone="bad">{failure.message}</Notice>}
        <div class="buttons">
          <button onClick={() => dialog.current?.close()}>Cancel</button>
          <button class="primary" disabled={isDisabled || isOvertaken} onClick={() => run(confirm)}>
            {verb}
          </button>
        </div>
      </div>
    </dialog>
  );
}
