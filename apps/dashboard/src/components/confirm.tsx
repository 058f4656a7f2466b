import type { RenderableProps, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useAction } from '../api/live.ts';
import { Notice } from './notices.tsx';

interface ConfirmationProps {
  readonly question: string;
  /** The label of the button that confirms. */
  readonly verb: string;
  /** Why the action no longer fits, if its object has changed since the dialog opened. */
  readonly obstacle?: string | undefined;
  /** The dialog closes once this has resolved, and shows why it has not. */
  readonly request: () => Promise<unknown>;
  readonly onClose: () => void;
}

/** Its children say what the action will do. */
export function Confirmation(props: RenderableProps<ConfirmationProps>): VNode {
  const { question, verb, obstacle, request, onClose, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const { isDisabled, failure, run } = useAction();
  const close = (): void => dialog.current?.close();
  return (
    <dialog ref={dialog} class="card" aria-labelledby="question" onClose={onClose}>
      <div class="fields">
        <h2 id="question">{question}</h2>
        <p>{children}</p>
        {obstacle && !isDisabled && <Notice tone="warn">{obstacle}</Notice>}
        {failure && <Notice tone="bad">{failure.message}</Notice>}
        <div class="buttons">
          <button onClick={close}>Cancel</button>
          <button
            class="primary"
            disabled={isDisabled || obstacle !== undefined}
            onClick={() => run(() => request().then(close))}
          >
            {verb}
          </button>
        </div>
      </div>
    </dialog>
  );
}
