import type { VNode } from 'preact';
import * as z from 'zod/mini';
import { fetchJson } from './api/http.ts';
import { useAction, useEvent, useLive } from './api/live.ts';
import { session } from './api/session.ts';
import { sessionUrl, signOut } from './api/sign-out.ts';
import { onSubmit } from './components/forms.tsx';
import { Loaded, Notice } from './components/notices.tsx';

const methodsSchema = z.object({
  signIn: z.enum(['secret', 'token']),
  signOn: z.optional(z.object({ url: z.string(), hasSession: z.boolean(), problem: z.optional(z.string()) })),
});

/** Also takes up a session of single sign-on that the browser has, unless this tab has just been refused. */
async function readMethods(signal: AbortSignal): Promise<z.output<typeof methodsSchema>> {
  const methods = await fetchJson(sessionUrl, methodsSchema, { signal });
  if (methods.signOn?.problem) session.end(methods.signOn.problem);
  else if (methods.signOn?.hasSession && session.current.endReason === undefined) session.begin();
  return methods;
}

function signIn(pasted: string): void {
  const token = pasted
    .trim()
    .replace(/^Bearer\s+/i, '')
    .replace(/\s/g, '');
  if (/^[!-~]+$/.test(token)) session.begin(token);
  else session.end('That is not a token: it has characters outside ASCII.');
}

export function SignIn({ endReason }: { endReason: string | undefined }): VNode {
  const methods = useLive('sign-in', readMethods);
  const place = useEvent(window, 'hashchange', () => location.hash);
  return (
    <main class="sign-in">
      <h1 class="brand">
        <img src="icon.svg" alt="" width="32" height="32" />
        Belay
      </h1>
      <Loaded live={methods}>
        {({ signIn: kind, signOn }) => (
          <form class="card fields" onSubmit={onSubmit((field) => signIn(field('token')))}>
            {endReason && <Notice tone="bad">{endReason}</Notice>}
            {endReason && signOn?.hasSession && <SignOut />}
            {signOn && (
              <>
                <a class="button primary" href={`${signOn.url}?redirect=${encodeURIComponent(place)}`}>
                  Sign in with single sign-on
                </a>
                <p class="divider muted">or</p>
              </>
            )}
            <label>
              {kind === 'token' ? 'Kubernetes token' : 'Secret'}
              <input name="token" type="password" autocomplete="off" required autofocus={!signOn} />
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
            <button class={signOn ? undefined : 'primary'}>
              {signOn ? 'Sign in with the token' : 'Sign in'}
            </button>
          </form>
        )}
      </Loaded>
    </main>
  );
}

export function SignOut(): VNode {
  const { isDisabled, failure, run } = useAction();
  return (
    <>
      <button type="button" class="quiet" disabled={isDisabled} onClick={() => run(signOut)}>
        Sign out
      </button>
      {failure && (
        <Notice tone="bad">
          <strong>You are still signed in.</strong> {failure.message}
        </Notice>
      )}
    </>
  );
}
