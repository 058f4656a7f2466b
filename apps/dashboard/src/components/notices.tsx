import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { RequestError } from '../api/http.ts';
import { Outage, Stale, type Live } from '../api/live.ts';
import { signOut } from '../api/sign-out.ts';

export function Notice({ tone, children }: RenderableProps<{ tone: 'bad' | 'warn' | 'good' }>): VNode {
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
      <strong>{titles[failure.status] ?? 'That failed'}.</strong>{' '}
      {failure.message.replace(/^.*?Error from server \(\w+\): /, '')}
      {failure.status === 403 && (
        <button
          class="link"
          onClick={() => void signOut('Sign in as someone who has that right.').catch(() => {})}
        >
          Sign in as someone else
        </button>
      )}
    </Notice>
  );
}

/** Stays in view while the page scrolls. */
export function OutageNotice({ failure }: { failure: RequestError | undefined }): VNode | undefined {
  if (failure === undefined) return undefined;
  return (
    <div class="outage">
      <Notice tone="warn">
        <strong>Reconnecting.</strong> What you see may be out of date, and its actions are switched off.
        <small>{failure.message}</small>
      </Notice>
    </div>
  );
}

interface LoadedProps<T> {
  readonly live: Live<T>;
  /** Shown above the notice, with or without a value. */
  readonly heading?: ComponentChildren;
  readonly children: (value: T) => ComponentChildren;
}

/** Renders a value once it has loaded, and any failure above it. While it is stale, the actions inside are disabled. */
export function Loaded<T>({ live: { value, failure, isStale }, heading, children }: LoadedProps<T>): VNode {
  const isOutage = useContext(Outage);
  return (
    <Stale value={useContext(Stale) || isOutage || isStale === true}>
      {heading}
      <ErrorNotice failure={failure} />
      {value !== undefined && children(value)}
      {value === undefined && failure === undefined && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </Stale>
  );
}
