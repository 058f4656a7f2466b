import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { parseRoute, linkTo, type Route } from './route.ts';
import { watchCluster } from './api/cluster.ts';
import { fetchJson } from './api/http.ts';
import { Outage, useEvent, useLive } from './api/live.ts';
import { useSamePerson } from './api/same-person.ts';
import { session } from './api/session.ts';
import * as schemas from './api/schemas.ts';
import { Header } from './header.tsx';
import { Empty, Loaded, OutageNotice } from './components/notices.tsx';
import { sections } from './sections.ts';
import { SignIn } from './sign-in.tsx';

export function App(): VNode {
  const { isSignedIn, token, endReason } = useEvent(session, 'change', () => session.current);
  return isSignedIn ? <SignedIn key={token} /> : <SignIn endReason={endReason} />;
}

function SignedIn(): VNode {
  const caller = useLive('caller', async (signal) => {
    const [info, user] = await Promise.all([
      fetchJson('api/v1/info', schemas.info, { signal }),
      fetchJson('api/v1/userinfo', schemas.user, { signal }),
    ]);
    return {
      subject: user.subject,
      name: user.email || user.name || user.subject,
      home: info.managedNamespace ?? user.serviceAccountNamespace ?? '',
    };
  });
  useSamePerson(caller.value?.subject);
  const cluster = useLive('cluster', watchCluster);
  // A caller who is refused is told so by each view, which also drops its data.
  const outage = cluster.failure?.isRefusal ? undefined : cluster.failure;
  const fragment = useEvent(window, 'hashchange', () => location.hash);
  const home: Route = { section: 'workflows', namespace: caller.value?.home ?? '' };
  const route = fragment.length <= 2 ? home : parseRoute(fragment);
  const section = sections.find(({ path }) => path === route?.section);
  const page = route && linkTo({ ...route, query: {} });

  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = [route?.name ?? section?.title, 'Belay'].filter(Boolean).join(' · ');
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  const View = section?.[route?.name ? 'One' : 'List'];
  return (
    <Outage value={outage !== undefined}>
      <Header route={route && section ? route : home} user={caller.value?.name} cluster={cluster.value} />
      <main ref={main} tabIndex={-1}>
        <OutageNotice failure={outage} />
        <Loaded live={caller}>
          {() =>
            route && View ? (
              <View key={page} route={route} />
            ) : (
              <Empty title="There is no such page">
                <a href={linkTo(home)}>Go to the workflows</a>
              </Empty>
            )
          }
        </Loaded>
      </main>
    </Outage>
  );
}
