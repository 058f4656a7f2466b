import { useEffect } from 'preact/hooks';
import { session } from './session.ts';

/** All tabs share the cookie of single sign-on, so a tab loads again when another one finds someone else behind it. */
export function useSamePerson(subject: string | undefined): void {
  useEffect(() => {
    if (subject === undefined || session.current.token !== undefined) return undefined;
    const tabs = new BroadcastChannel(`belay.person ${location.pathname}`);
    tabs.addEventListener('message', ({ data }) => {
      if (data !== subject) location.reload();
    });
    tabs.postMessage(subject);
    return () => tabs.close();
  }, [subject]);
}
