import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { addressIn, linkTo, type Address } from './address.ts';
import { ask } from './api/http.ts';
import { useEvent, useLive } from './api/live.ts';
import { session } from './api/session.ts';
import * as shapes from './api/shapes.ts';
import { Header } from './header.tsx';
import { Empty, Loaded } from './parts/notices.tsx';
import { ReleaseList } from './releases/list.tsx';
import { ReleaseView } from './releases/view.tsx';
import { SignIn } from './sign-in.tsx';
import { TemplateList } from './templates/list.tsx';
import { SubmitView } from './templates/submit.tsx';
import { WorkflowView } from './workflow/view.tsx';
import { WorkflowList } from './workflows/list.tsx';

const views = {
  workflows: { List: WorkflowList, One: WorkflowView },
  templates: { List: TemplateList, One: SubmitView },
  releases: { List: ReleaseList, One: ReleaseView },
};

export function App(): VNode {
  const { token, complaint } = useEvent(session, 'change', () => session.current);
  return token === undefined ? <SignIn complaint={complaint} /> : <SignedIn key={token} />;
}

function SignedIn(): VNode {
  const caller = useLive('caller', async (signal) => {
    const [info, user] = await Promise.all([
      ask('api/v1/info', shapes.info, { signal }),
      ask('api/v1/userinfo', shapes.user, { signal }),
    ]);
    return { name: user.subject, home: info.managedNamespace ?? user.serviceAccountNamespace ?? '' };
  });
  const fragment = useEvent(window, 'hashchange', () => location.hash);
  const home: Address = { section: 'workflows', namespace: caller.value?.home ?? '' };
  const address = fragment.length <= 2 ? home : addressIn(fragment);
  const place = address && linkTo({ ...address, query: {} });

  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = [address?.name ?? address?.section, 'Belay'].filter(Boolean).join(' · ');
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  const View = address && views[address.section][address.name ? 'One' : 'List'];
  return (
    <>
      <Header address={address ?? home} user={caller.value?.name} />
      <main ref={main} tabIndex={-1}>
        <Loaded live={caller}>
          {() =>
            address && View ? (
              <View key={place} address={address} />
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
