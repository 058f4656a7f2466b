import type { RenderableProps, VNode } from 'preact';
import { linkTo, type Route } from '../route.ts';
import type { Workflow } from '../api/schemas.ts';
import { ArtifactList } from '../artifacts/list.tsx';
import { ObjectList } from '../objects/list.tsx';
import { Timeline } from '../timeline/timeline.tsx';

const panes = [
  { view: undefined, title: 'Graph', Pane: undefined },
  { view: 'timeline', title: 'Timeline', Pane: Timeline },
  { view: 'artifacts', title: 'Artifacts', Pane: ArtifactList },
  { view: 'objects', title: 'Objects', Pane: ObjectList },
];

interface PanesProps {
  readonly workflow: Workflow;
  readonly route: Route;
  readonly selected: string | undefined;
  readonly onSelect: (id: string) => void;
}

/** The ways to look at a workflow's steps, of which the address chooses one. The child is the graph. */
export function Panes({ route, children, ...props }: RenderableProps<PanesProps>): VNode {
  const { view: current, Pane } = panes.find(({ view }) => view === route.query?.view) ?? {};
  return (
    <div class="stacked">
      <nav class="tabs" aria-label="Views">
        {panes.map(({ view, title }) => (
          <a
            key={title}
            href={linkTo({ ...route, query: { ...route.query, view } })}
            aria-current={view === current ? 'true' : undefined}
          >
            {title}
          </a>
        ))}
      </nav>
      {Pane ? <Pane {...props} /> : children}
    </div>
  );
}
