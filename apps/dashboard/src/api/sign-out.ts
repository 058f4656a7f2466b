import * as z from 'zod/mini';
import { fetchJson } from './http.ts';
import { session } from './session.ts';

export const sessionUrl = 'belay/v1/session';

/** Rejects if the person is still signed in. `reason` is shown on the sign-in page. */
export async function signOut(reason?: string): Promise<void> {
  // A token is forgotten even if the server cannot be reached, but only the server can end a session.
  const hasToken = session.current.token !== undefined;
  await fetchJson(sessionUrl, z.object({}), {
    method: 'DELETE',
    signal: AbortSignal.timeout(hasToken ? 2000 : 15_000),
  }).catch((error: unknown) => {
    if (!hasToken) throw error;
  });
  session.end(reason);
}
