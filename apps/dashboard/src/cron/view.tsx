import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Route } from '../route.ts';
import { poll, useLive } from '../api/live.ts';
import { Loaded, Notice } from '../components/notices.tsx';
import { Properties } from '../components/properties.tsx';
import { Ago } from '../components/time.tsx';
import { Title } from '../components/title.tsx';
import { Until } from '../components/until.tsx';
import { CronActions } from './actions.tsx';
import { getCronWorkflow, type CronWorkflow } from './requests.ts';
import { RecentRuns } from './runs.tsx';
import { AssumedZoneNotice, CronBadge, zoneOf } from './state.tsx';
import { formatInZone } from './zoned-time.ts';

const noRuns: Record<CronWorkflow['state'], string> = {
  Active: 'None: its schedule names a date that never comes.',
  Suspended: 'None while it is suspended.',
  Stopped:
    'None: its stopStrategy has stopped it. To start it again, change that and set status.phase to Active.',
  Invalid: 'None until its spec is corrected.',
};

/** Follows one CronWorkflow: the one with the address's UID, or else the first that is seen under the name. */
export function CronView({ route }: { route: Route }): VNode {
  const { namespace, name = '', query: { uid } = {} } = route;
  const identity = useMemo(() => ({ namespace, name, uid }), [uid]);
  const [changes, setChanges] = useState(0);
  const live = useLive(`${uid} ${changes}`, async function* (signal) {
    for await (const cron of poll(() => getCronWorkflow(identity, signal), signal)) {
      identity.uid = cron.uid;
      yield cron;
    }
  });
  const title = (
    <Title route={route}>
      {live.value && <CronBadge cron={live.value} />}
      {live.value && <CronActions cron={live.value} onChanged={() => setChanges(changes + 1)} />}
    </Title>
  );
  return (
    <Loaded live={live} heading={title}>
      {(cron) => (
        <>
          {cron.problems.map((problem) => (
            <Notice key={problem} tone={cron.state === 'Invalid' ? 'bad' : 'warn'}>
              {problem}
            </Notice>
          ))}
          <AssumedZoneNotice crons={[cron]} />
          <div class="schedule">
            <Schedule cron={cron} />
            <NextRuns cron={cron} />
          </div>
          <RecentRuns cron={cron} />
        </>
      )}
    </Loaded>
  );
}

function Schedule({ cron }: { cron: CronWorkflow }): VNode {
  const {
    schedules,
    state,
    concurrencyPolicy,
    when,
    stopExpression,
    lastScheduled,
    active,
    succeeded,
    failed,
  } = cron;
  const code = (text: string | undefined): VNode | undefined => (text ? <code>{text}</code> : undefined);
  return (
    <section class="card details" aria-label="Schedule">
      <h2>Schedule</h2>
      <Properties
        properties={[
          ['Times', code(schedules.join('\n'))],
          ['Time zone', state === 'Invalid' ? undefined : zoneOf(cron)],
          ['Concurrency', concurrencyPolicy],
          ['Only when', code(when)],
          ['Stops when', code(stopExpression)],
          ['Last scheduled', lastScheduled ? <Ago time={lastScheduled} /> : 'never'],
          ['Runs', `${active} active, ${succeeded} succeeded, ${failed} failed`],
        ]}
      />
    </section>
  );
}

function NextRuns({
  cron: { state, nextRuns, zone, when, concurrencyPolicy },
}: {
  cron: CronWorkflow;
}): VNode {
  const skips = [
    when && 'its condition is false',
    concurrencyPolicy === 'Forbid' && 'a run is still active',
  ].filter(Boolean);
  return (
    <section class="card details" aria-label="Next runs">
      <h2>Next runs</h2>
      {nextRuns.length === 0 ? (
        <p class="muted">{noRuns[state]}</p>
      ) : (
        <>
          <ol class="next-runs">
            {nextRuns.map((time) => {
              const [there, here] = [formatInZone(time, zone), formatInZone(time)];
              return (
                <li key={time}>
                  <span>{there}</span>
                  {here !== there && <span class="muted">{here}</span>}
                  <Until time={time} />
                </li>
              );
            })}
          </ol>
          {skips.length > 0 && <p class="muted">A time is skipped if {skips.join(', or if ')}.</p>}
        </>
      )}
    </section>
  );
}
