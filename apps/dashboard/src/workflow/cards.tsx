import type { RenderableProps, VNode } from 'preact';
import type { Step, Wait, Workflow } from '../api/schemas.ts';
import { StatusIcon, type Tone } from '../components/badge.tsx';
import { Elapsed } from '../components/time.tsx';
import { Approval, type ApprovalProps } from './approval.tsx';
import { Conditions } from './conditions.tsx';
import { answererOf, isSuspended, needsApproval, pathOf } from './steps.ts';

interface CardProps {
  readonly workflow: Workflow;
  readonly step: Step;
  readonly onSelect: (id: string) => void;
}

function Card({
  workflow,
  step,
  onSelect,
  tone,
  children,
}: RenderableProps<CardProps & { tone: Tone }>): VNode {
  const label = pathOf(workflow, step);
  return (
    <article class={`card reason ${tone}`} aria-label={label}>
      <header>
        <StatusIcon tone={tone} />
        <button class="link" onClick={() => onSelect(step.id)}>
          {label}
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
      <Card {...{ workflow, step, onSelect }} tone={needsApproval(workflow, step) ? 'warn' : 'busy'}>
        <Approval {...props} />
      </Card>
    );
  }
  const lock = step.synchronizationStatus?.waiting;
  return (
    <Card {...{ workflow, step, onSelect }} tone="busy">
      {wait && wait.objects.length > 0 ? (
        <Conditions wait={wait} />
      ) : (
        <p class="message">{step.message ?? (lock ? `It waits for the lock ${lock}.` : 'It is at work.')}</p>
      )}
      {wait?.problem && <p class="muted">Its clauses cannot be shown: {wait.problem}</p>}
    </Card>
  );
}
