import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { linkTo } from '../route.ts';
import { useAction } from '../api/live.ts';
import type { Workflow } from '../api/schemas.ts';
import { Notice } from '../components/notices.tsx';
import { sendAction } from './requests.ts';

const consequences = {
  Suspend: 'Steps that have begun go on. No other begins until it is resumed.',
  Resume: 'It goes on, and every suspend step that is waiting is approved.',
  Stop: 'Steps that have begun are ended. Its exit handlers run.',
  Terminate: 'Steps that have begun are ended. Its exit handlers do not run.',
  Retry: 'Failed steps run again, and their pods and logs are deleted. Steps that succeeded are kept.',
  Resubmit: 'A new workflow runs every step again.',
};
type Verb = keyof typeof consequences;

function verbsFor({ spec, status }: Workflow): Verb[] {
  if (status.finishedAt) return status.phase === 'Succeeded' ? ['Resubmit'] : ['Retry', 'Resubmit'];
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
    const { namespace, name } = (await sendAction(workflow.metadata, verb.toLowerCase())).metadata;
    dialog.current?.close();
    if (verb === 'Resubmit') location.assign(linkTo({ section: 'workflows', namespace, name }));
  };
  return (
    <dialog ref={dialog} class="card" aria-labelledby="question" onClose={onClose}>
      <div class="fields">
        <h2 id="question">
          {verb} {workflow.metadata.name}?
        </h2>
        <p>{consequences[verb]}</p>
        {failure && <Notice tone="bad">{failure.message}</Notice>}
        <div class="buttons">
          <button onClick={() => dialog.current?.close()}>Cancel</button>
          <button class="primary" disabled={isDisabled} onClick={() => run(confirm)}>
            {verb}
          </button>
        </div>
      </div>
    </dialog>
  );
}
