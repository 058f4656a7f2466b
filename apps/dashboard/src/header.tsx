import type { VNode } from 'preact';
import { linkTo, sections, type Route } from './route.ts';
import { session } from './api/session.ts';
import { onSubmit } from './components/forms.tsx';
import { ThemeSwitch } from './theme.tsx';

export function Header({ route, user }: { route: Route; user: string | undefined }): VNode {
  const { section, namespace } = route;
  return (
    <header class="top">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" width="24" height="24" />
        Belay
      </a>
      <nav aria-label="Sections">
        {sections.map((each) => (
          <a
            key={each}
            href={linkTo({ section: each, namespace })}
            aria-current={each === section ? 'page' : undefined}
          >
            {each}
          </a>
        ))}
      </nav>
      <form
        onSubmit={onSubmit((field) =>
          location.assign(linkTo({ section, namespace: field('namespace').trim() })),
        )}
      >
        <label>
          Namespace{' '}
          <input
            key={namespace}
            name="namespace"
            defaultValue={namespace}
            placeholder="all"
            spellcheck={false}
          />
        </label>
      </form>
      <span class="user" title={user}>
        {user?.replace(/^system:serviceaccount:/, '')}
      </span>
      <ThemeSwitch />
      <button class="quiet" onClick={() => session.end()}>
        Sign out
      </button>
    </header>
  );
}
