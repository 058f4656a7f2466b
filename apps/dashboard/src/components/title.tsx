import type { RenderableProps, VNode } from 'preact';
import { linkTo, type Route } from '../route.ts';

/** The heading of one object's page, with a link back to its list. */
export function Title({ route, children }: RenderableProps<{ route: Route }>): VNode {
  const { section, namespace, name } = route;
  return (
    <div class="title">
      <h1>
        <a href={linkTo({ section, namespace })}>{namespace || 'cluster'}</a> / {name}
      </h1>
      {children}
    </div>
  );
}
