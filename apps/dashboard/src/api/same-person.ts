import { useEffect } from 'preact/hooks';
import { session } from './session.ts';

const tabs = new BroadcastChannel(`belay.person ${location.pathname}`);

/** Whom this tab last showed. It outlasts the session, which a new sign-in ends before it tells the other tabs. */
let shown: string | undefined;

tabs.addEventListener('message', ({ data }) => {
  if (shown !== undefined && data !== shown && session.current.token === undefined) location.reload();
});

/** All tabs share the cookie of single sign-on, so a tab loads again when another one finds someone else behind it. */
export function useSamePerson(subject: string | undefined): void {
  useEffect(() => {
    if (subject === undefined) return;
    shown = session.current.token === undefined ? subject : undefined;
    if (shown !== undefined) tabs.postMessage(shown);
  }, [subject]);
}
