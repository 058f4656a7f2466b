import type { VNode } from 'preact';
import { inNamespace, linkTo, type Route } from './route.ts';
import type { Cluster } from './api/schemas.ts';
import { onSubmit } from './components/forms.tsx';
import { sections } from './sections.ts';
import { SignOut } from './sign-in.tsx';
import { ThemeSwitch } from './theme.tsx';

interface HeaderProps {
  readonly route: Route;
  readonly user: string | undefined;
  readonly cluster: Cluster | undefined;
}

export function Header({ route, user, cluster }: HeaderProps): VNode {
  const { section, namespace } = route;
  return (
    <header class="top">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" width="24" height="24" />
        Belay
      </a>
      {cluster?.context && (
        <span class="context">
          Context <strong>{cluster.context}</strong>{' '}
          {cluster.kubeconfig && <small>in {cluster.kubeconfig}</small>}
        </span>
      )}
      <div class="account">
        <span class="user" title={user}>
          {user?.replace(/^system:serviceaccount:/, '')}
        </span>
        <ThemeSwitch />
        <SignOut />
      </div>
      <nav aria-label="Sections">
        {sections.map(({ path, title }) => (
          <a
            key={path}
            href={linkTo({ section: path, namespace })}
            aria-current={path === section ? 'page' : undefined}
          >
            {title}
          </a>
        ))}
      </nav>
      <form
        onSubmit={onSubmit((field) =>
          location.assign(linkTo(inNamespace(route, field('namespace').trim().toLowerCase()))),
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
    </header>
  );
}
