import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { parseRoute, linkTo, type Route } from './route.ts';
import { fetchJson } from './api/http.ts';
import { useEvent, useLive } from './api/live.ts';
import { session } from './api/session.ts';
import * as schemas from './api/schemas.ts';
import { Header } from './header.tsx';
import { Empty, Loaded } from './components/notices.tsx';
import { ReleaseList } from './releases/list.tsx';
import { ReleaseView } from './releases/view.tsx';
import { SignIn } from './sign-in.tsx';
import { TemplateList } from './templates/list.tsx';
import { SubmitView } from './templates/submit.tsx';
import { WorkflowView } from './workflow/view.tsx';
import { WorkflowList } from './workflow-list/list.tsx';

const views = {
  workflows: { List: WorkflowList, One: WorkflowView },
  templates: { List: TemplateList, One: SubmitView },
  releases: { List: ReleaseList, One: ReleaseView },
};

export function App(): VNode {
  const { token, endReason } = useEvent(session, 'change', () => session.current);
  return token === undefined ? <SignIn endReason={endReason} /> : <SignedIn key={token} />;
}

function SignedIn(): VNode {
  const caller = useLive('caller', async (signal) => {
    const [info, user] = await Promise.all([
      fetchJson('api/v1/info', schemas.info, { signal }),
      fetchJson('api/v1/userinfo', schemas.user, { signal }),
    ]);
    return { name: user.subject, home: info.managedNamespace ?? user.serviceAccountNamespace ?? '' };
  });
  const fragment = useEvent(window, 'hashchange', () => location.hash);
  const home: Route = { section: 'workflows', namespace: caller.value?.home ?? '' };
  const route = fragment.length <= 2 ? home : parseRoute(fragment);
  const page = route && linkTo({ ...route, query: {} });

  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = [route?.name ?? route?.section, 'Belay'].filter(Boolean).join(' · ');
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  const View = route && views[route.section][route.name ? 'One' : 'List'];
  return (
    <>
      <Header route={route ?? home} user={caller.value?.name} />
      <main ref={main} tabIndex={-1}>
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
    </>
  );
}
