import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import type { RequestError } from '../api/http.ts';
import type { Live } from '../api/live.ts';

export function Notice({ tone, children }: RenderableProps<{ tone: 'bad' | 'warn' }>): VNode {
  return (
    <p class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </p>
  );
}

export function Empty({ title, children }: RenderableProps<{ title: string }>): VNode {
  return (
    <div class="card empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

const titles: Partial<Record<number, string>> = { 403: 'You may not see this', 404: 'Not found' };

export function ErrorNotice({ failure }: { failure: RequestError | undefined }): VNode | undefined {
  if (failure === undefined) return undefined;
  return failure.isTransient ? (
    <Notice tone="warn">
      <strong>Reconnecting.</strong> {failure.message}
    </Notice>
  ) : (
    <Notice tone="bad">
      <strong>{titles[failure.status] ?? 'That failed'}.</strong> {failure.message}
    </Notice>
  );
}

interface LoadedProps<T> {
  readonly live: Live<T>;
  readonly children: (value: T) => ComponentChildren;
}

/** Renders a value once it has loaded. After a failure the last value stays visible, under a notice. */
export function Loaded<T>({ live: { value, failure }, children }: LoadedProps<T>): VNode {
  return (
    <>
      <ErrorNotice failure={failure} />
      {value !== undefined && children(value)}
      {value === undefined && failure === undefined && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}
