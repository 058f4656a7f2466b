import type { VNode } from 'preact';
import type { Route } from '../route.ts';
import { fetchJson, path } from '../api/http.ts';
import { poll, useLive } from '../api/live.ts';
import * as schemas from '../api/schemas.ts';
import { Badge, StatusIcon, type Tone } from '../components/badge.tsx';
import { Properties } from '../components/properties.tsx';
import { Loaded } from '../components/notices.tsx';
import { Table } from '../components/table.tsx';
import { Ago } from '../components/time.tsx';
import { Title } from '../components/title.tsx';
import { Remedy } from './remedy.tsx';
import { ReleaseState } from './state.tsx';

export function ReleaseView({ route }: { route: Route }): VNode {
  const { namespace, name = '' } = route;
  const live = useLive(name, (signal) =>
    poll(() => fetchJson(path`belay/v1/releases/${namespace}/${name}`, schemas.release, { signal }), signal),
  );
  return (
    <>
      <Title route={route}>{live.value && <ReleaseState release={live.value} />}</Title>
      <Loaded live={live}>
        {({ blocked, reason, remedy, findings, history = [], lastGood }) => (
          <>
            <section class="reasons cards" aria-label="Diagnosis">
              <DiagnosisCard
                title={blocked ? 'It blocks upgrades' : 'It can be upgraded'}
                tone={blocked ? 'bad' : remedy ? 'warn' : 'good'}
                {...{ reason, remedy }}
              />
              {findings.map((finding) => (
                <DiagnosisCard key={finding.reason} title="Also found" tone="warn" {...finding} />
              ))}
            </section>
            <h2>History</h2>
            <Table columns={['Revision', 'State', 'Chart', 'App version', 'Updated', 'Note']}>
              {history
                .toSorted((a, b) => (b.revision ?? 0) - (a.revision ?? 0))
                .map(({ revision, state, chart, appVersion, updated }) => (
                  <tr key={revision}>
                    <th scope="row">Revision {revision}</th>
                    <td>
                      <Badge state={state} />
                    </td>
                    <td>{chart}</td>
                    <td>{appVersion}</td>
                    <td>
                      <Ago time={updated} />
                    </td>
                    <td class="rest">{revision === lastGood && 'the last good one'}</td>
                  </tr>
                ))}
            </Table>
          </>
        )}
      </Loaded>
    </>
  );
}

interface DiagnosisProps extends Pick<schemas.Release, 'reason' | 'remedy'> {
  readonly title: string;
  readonly tone: Tone;
}

function DiagnosisCard({ title, tone, reason, remedy }: DiagnosisProps): VNode {
  return (
    <article class={`card reason ${tone}`}>
      <header>
        <StatusIcon tone={tone} />
        <strong>{title}</strong>
      </header>
      <Properties
        properties={[
          ['Diagnosis', reason],
          ['Remedy', remedy && <Remedy remedy={remedy} />],
        ]}
      />
    </article>
  );
}
