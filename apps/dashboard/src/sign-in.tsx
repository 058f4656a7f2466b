import type { VNode } from 'preact';
import { fetchJson } from './api/http.ts';
import { useLive } from './api/live.ts';
import { session } from './api/session.ts';
import * as schemas from './api/schemas.ts';
import { onSubmit } from './components/forms.tsx';
import { Loaded, Notice } from './components/notices.tsx';

function signIn(pasted: string): void {
  const token = pasted
    .trim()
    .replace(/^Bearer\s+/i, '')
    .replace(/\s/g, '');
  if (/^[!-~]+$/.test(token)) session.begin(token);
  else session.end('That is not a token: it has characters outside ASCII.');
}

export function SignIn({ endReason }: { endReason: string | undefined }): VNode {
  const method = useLive('sign-in', (signal) => fetchJson('belay/v1/session', schemas.signIn, { signal }));
  return (
    <main class="sign-in">
      <h1 class="brand">
        <img src="icon.svg" alt="" width="32" height="32" />
        Belay
      </h1>
      <Loaded live={method}>
        {({ signIn: kind }) => (
          <form class="card fields" onSubmit={onSubmit((field) => signIn(field('token')))}>
            {endReason && <Notice tone="bad">{endReason}</Notice>}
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
