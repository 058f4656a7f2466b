import type { VNode } from 'preact';
import type { Clause, Wait } from '../api/schemas.ts';
import { StatusIcon } from '../components/badge.tsx';

/** Each awaited object, with each clause and the value that it has now. */
export function Conditions({ wait: { objects, total, successCondition } }: { wait: Wait }): VNode {
  const firstUnmet = objects.findIndex(({ verdict }) => verdict?.state !== 'met');
  return (
    <>
      {objects.map(({ object, verdict }, index) => {
        const { success = [], failure = [], state, reason } = verdict ?? {};
        const held = success.filter(({ holds }) => holds).length;
        return (
          <details key={object} class="object" open={index === Math.max(firstUnmet, 0)}>
            <summary>
              <strong>{object}</strong>
              {verdict ? (
                <span class="tally">
                  <progress max={success.length} value={held} aria-hidden="true" /> {held} of {success.length}{' '}
                  met
                </span>
              ) : (
                <span class="tally">not there</span>
              )}
            </summary>
            {verdict === undefined && (
              <p class="message">
                It does not exist. The step waits for <code>{successCondition}</code>.
              </p>
            )}
            {/* All clauses can hold while the status still describes an older generation. */}
            {state === 'pending' && held === success.length && <p class="message">{reason}</p>}
            <div class="clauses" role="table" aria-live="polite">
              <Clauses clauses={success} isFailure={false} />
              <Clauses clauses={failure} isFailure />
            </div>
          </details>
        );
      })}
      {total > objects.length && <p class="muted">And {total - objects.length} more objects.</p>}
    </>
  );
}

function Clauses({ clauses, isFailure }: { clauses: Clause[]; isFailure: boolean }): VNode | undefined {
  if (clauses.length === 0) return undefined;
  const [whenTrue, whenFalse] = isFailure ? (['bad', 'idle'] as const) : (['good', 'warn'] as const);
  return (
    <>
      <div role="row" class="heading">
        <span role="columnheader">{isFailure ? 'Fails if' : 'Succeeds when'}</span>
        <span role="columnheader">{!isFailure && 'Now'}</span>
      </div>
      {clauses.map(({ text, holds, seen }, index) => (
        <div key={index} role="row" class={holds ? whenTrue : whenFalse}>
          <code role="cell">
            <StatusIcon tone={holds ? whenTrue : whenFalse} label={holds ? 'holds' : 'does not hold'} />
            {text}
          </code>
          {/* The key makes a new element for each new value, which restarts its animation. */}
          <code role="cell" class="seen" key={seen}>
            {seen}
          </code>
        </div>
      ))}
    </>
  );
}
