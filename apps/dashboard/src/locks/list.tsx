import type { VNode } from 'preact';
import * as z from 'zod/mini';
import { linkTo, type Route } from '../route.ts';
import { fetchJson, path } from '../api/http.ts';
import { poll, useLive } from '../api/live.ts';
import { Badge } from '../components/badge.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { PartialNotice } from '../components/partial.tsx';
import { Ago } from '../components/time.tsx';

const text = z.optional(z.string());
const user = z.object({
  namespace: z.string(),
  workflow: text,
  uid: text,
  nodeId: text,
  step: text,
  callers: z.optional(z.array(z.string())),
  pod: text,
  priority: z.optional(z.number()),
  startedAt: text,
});
const lock = z.object({
  id: z.string(),
  namespace: z.string(),
  name: z.string(),
  key: text,
  limit: z.optional(z.number()),
  problem: text,
  holders: z.array(user),
  holderCount: z.number(),
  waiters: z.array(user),
  waiterCount: z.number(),
});
const report = z.object({ locks: z.array(lock), warnings: z.array(z.string()) });
type User = z.output<typeof user>;

export function LockList({ route: { namespace } }: { route: Route }): VNode {
  const live = useLive(namespace, (signal) =>
    poll(() => fetchJson(path`belay/v1/locks/${namespace}`, report, { signal }), signal),
  );
  return (
    <>
      <div class="title">
        <h1>Locks</h1>
      </div>
      <Loaded live={live}>
        {({ locks, warnings }) => (
          <>
            <PartialNotice warnings={warnings} />
            {locks.length === 0 && (
              <Empty title={`No workflow in ${namespace || 'any namespace'} holds or awaits a lock`}>
                A mutex or a semaphore from <code>synchronization</code> appears here while it is in use.
              </Empty>
            )}
            {locks.map((each) => (
              <LockCard key={each.id} lock={each} namespace={namespace} />
            ))}
          </>
        )}
      </Loaded>
    </>
  );
}

function LockCard({ lock: shown, namespace }: { lock: z.output<typeof lock>; namespace: string }): VNode {
  const { name, key, limit, problem, holders, holderCount, waiters, waiterCount } = shown;
  return (
    <section class="card lock" aria-label={shown.id}>
      <header>
        <h2>{key === undefined ? name : `${name}/${key}`}</h2>
        <span class="muted">
          {key === undefined ? 'Mutex' : 'Semaphore'} in {shown.namespace}
        </span>
        <Badge
          state={limit === undefined ? `${holderCount} held` : `${holderCount} of ${limit} held`}
          tone={waiterCount > 0 ? 'warn' : 'busy'}
        />
      </header>
      {problem && <p class="muted">{problem}</p>}
      <div class="queues">
        <Users title="Held by" users={holders} count={holderCount} namespace={namespace} />
        <Users title="Awaited by" users={waiters} count={waiterCount} namespace={namespace} isQueue />
      </div>
    </section>
  );
}

interface UsersProps {
  readonly title: string;
  readonly users: readonly User[];
  readonly count: number;
  /** The one that the page shows, which need not be repeated. */
  readonly namespace: string;
  readonly isQueue?: boolean;
}

function Users({ title, users, count, namespace, isQueue }: UsersProps): VNode {
  const List = isQueue ? 'ol' : 'ul';
  return (
    <div>
      <h3>{title}</h3>
      {count === 0 && <p class="muted">None.</p>}
      <List aria-label={title}>
        {users.map((each) => (
          <li key={`${each.uid} ${each.nodeId} ${each.pod}`}>
            <UserName user={each} prefix={each.namespace === namespace ? '' : `${each.namespace}/`} />{' '}
            <small>
              {isQueue && Boolean(each.priority) && `priority ${each.priority}, `}
              began <Ago time={each.startedAt} />
            </small>
          </li>
        ))}
      </List>
      {count > users.length && <p class="muted">And {(count - users.length).toLocaleString('en')} more.</p>}
    </div>
  );
}

function UserName({
  user: { namespace, workflow, uid, nodeId, step, callers = [], pod },
  prefix,
}: {
  user: User;
  prefix: string;
}): VNode {
  if (workflow === undefined)
    return (
      <>
        The pod <strong>{prefix + pod}</strong>, which has outlived its workflow
      </>
    );
  return (
    <a href={linkTo({ section: 'workflows', namespace, name: workflow, query: { uid, step: nodeId } })}>
      {prefix + workflow}
      {step !== undefined && step !== workflow && ` › ${[...callers, step].join(' › ')}`}
    </a>
  );
}
