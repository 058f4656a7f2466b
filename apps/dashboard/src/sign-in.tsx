import type { VNode } from 'preact';
import { ask } from './api/http.ts';
import { useLive } from './api/live.ts';
import { session } from './api/session.ts';
import * as shapes from './api/shapes.ts';
import { onSubmit } from './parts/forms.tsx';
import { Loaded, Notice } from './parts/notices.tsx';

function signIn(pasted: string): void {
  const token = pasted
    .trim()
    .replace(/^Bearer\s+/i, '')
    .replace(/\s/g, '');
  if (/^[!-~]+$/.test(token)) session.begin(token);
  else session.end('That is not a token: it has characters outside ASCII.');
}

export function SignIn({ complaint }: { complaint: string | undefined }): VNode {
  const method = useLive('sign-in', (signal) => ask('belay/v1/session', shapes.signIn, { signal }));
  return (
    <main class="sign-in">
      <h1 class="brand">
        <img src="icon.svg" alt="" width="32" height="32" />
        Belay
      </h1>
      <Loaded live={method}>
        {({ signIn: kind }) => (
          <form class="card fields" onSubmit={onSubmit((field) => signIn(field('token')))}>
            {complaint && <Notice tone="bad">{complaint}</Notice>}
            <label>
              {kind === 'token' ? 'Kubernetes token' : 'Secret'}
              <input name="token" type="password" autocomplete="off" required autofocus />
            </label>
            {kind === 'token' ? (
              <p class="muted">
                You can do here what the token can do in the cluster. It stays in this tab. To get one, run{' '}
                <code>kubectl create token ACCOUNT</code>.
              </p>
            ) : (
              <p class="muted">
                <code>belay dashboard</code> printed it when it started.
              </p>
            )}
            <button class="primary">Sign in</button>
          </form>
        )}
      </Loaded>
    </main>
  );
}
