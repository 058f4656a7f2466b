import type { ComponentChildren, VNode } from 'preact';
import type { Failure } from '../api/http.ts';
import type { Live } from '../api/live.ts';

export function Notice({
  tone,
  children,
}: {
  tone: 'bad' | 'warn' | 'plain';
  children: ComponentChildren;
}): VNode {
  return (
    <p class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </p>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="card empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

const titles: Partial<Record<number, string>> = { 403: 'You may not see this', 404: 'Not found' };

export function Trouble({ failure }: { failure: Failure | undefined }): VNode | undefined {
  if (failure === undefined) return undefined;
  return failure.willPass ? (
    <Notice tone="warn">
      <strong>Reconnecting.</strong> {failure.message}
    </Notice>
  ) : (
    <Notice tone="bad">
      <strong>{titles[failure.status] ?? 'That failed'}.</strong> {failure.message}
    </Notice>
  );
}

/** What is known stays on show through a failure, under a notice. */
export function Loaded<T>({
  live,
  children,
}: {
  live: Live<T>;
  children: (value: T) => ComponentChildren;
}): VNode {
  const { value, failure } = live;
  return (
    <>
      <Trouble failure={failure} />
      {value !== undefined && children(value)}
      {value === undefined && failure === undefined && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}
