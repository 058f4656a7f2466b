import type { RenderableProps, VNode } from 'preact';
import type { Step, Wait } from '../api/schemas.ts';
import { StatusIcon, type Tone } from '../components/badge.tsx';
import { Elapsed } from '../components/time.tsx';
import { Approval, type ApprovalProps } from './approval.tsx';
import { Conditions } from './conditions.tsx';
import { answererOf, isSuspended, labelOf, needsApproval } from './steps.ts';

interface CardProps {
  readonly step: Step;
  readonly onSelect: (id: string) => void;
}

function Card({ step, onSelect, tone, children }: RenderableProps<CardProps & { tone: Tone }>): VNode {
  return (
    <article class={`card reason ${tone}`} aria-label={labelOf(step)}>
      <header>
        <StatusIcon tone={tone} />
        <button class="link" onClick={() => onSelect(step.id)}>
          {labelOf(step)}
        </button>
        <span class="muted">
          {step.finishedAt ? 'after' : 'for'} <Elapsed of={step} />
        </span>
      </header>
      {children}
    </article>
  );
}

export function FailureCard(props: CardProps): VNode {
  const { step } = props;
  const user = answererOf(step);
  return (
    <Card {...props} tone="bad">
      <p class="message">{user ? `It was rejected by ${user}.` : (step.message ?? 'It left no message.')}</p>
    </Card>
  );
}

type WaitCardProps = CardProps & ApprovalProps & { readonly wait: Wait | undefined };

export function WaitCard({ wait, onSelect, ...props }: WaitCardProps): VNode {
  const { workflow, step } = props;
  if (isSuspended(step)) {
    return (
      <Card step={step} onSelect={onSelect} tone={needsApproval(workflow, step) ? 'warn' : 'busy'}>
        <Approval {...props} />
      </Card>
    );
  }
  const lock = step.synchronizationStatus?.waiting;
  return (
    <Card step={step} onSelect={onSelect} tone="busy">
      {wait && wait.objects.length > 0 ? (
        <Conditions wait={wait} />
      ) : (
        <p class="message">{step.message ?? (lock ? `It waits for the lock ${lock}.` : 'It is at work.')}</p>
      )}
      {wait?.problem && <p class="muted">Its clauses cannot be shown: {wait.problem}</p>}
    </Card>
  );
}
