import type { VNode } from 'preact';
import type { Address } from '../address.ts';
import { ask, path } from '../api/http.ts';
import { polled, useLive } from '../api/live.ts';
import * as shapes from '../api/shapes.ts';
import { Badge, Mark, type Tone } from '../parts/badge.tsx';
import { Facts } from '../parts/facts.tsx';
import { Loaded } from '../parts/notices.tsx';
import { Table } from '../parts/table.tsx';
import { Ago } from '../parts/time.tsx';
import { Title } from '../parts/title.tsx';

export function ReleaseView({ address }: { address: Address }): VNode {
  const { namespace, name = '' } = address;
  const live = useLive(name, (signal) =>
    polled(() => ask(path`belay/v1/releases/${namespace}/${name}`, shapes.release, { signal }), signal),
  );
  return (
    <>
      <Title address={address}>{live.value && <Badge state={live.value.state} />}</Title>
      <Loaded live={live}>
        {({ blocked, reason, remedy, findings, history = [], lastGood }) => (
          <>
            <section class="reasons cards" aria-label="Diagnosis">
              {blocked ? (
                <Finding title="It blocks upgrades" tone="bad" {...{ reason, remedy }} />
              ) : (
                <Finding title="It can be upgraded" tone={remedy ? 'warn' : 'good'} {...{ reason, remedy }} />
              )}
              {findings.map((finding) => (
                <Finding key={finding.reason} title="Also found" tone="warn" {...finding} />
              ))}
            </section>
            <h2>History</h2>
            <Table columns={['Revision', 'State', 'Chart', 'App version', 'Updated', 'Note']}>
              {history
                .toSorted((a, b) => (b.revision ?? 0) - (a.revision ?? 0))
                .map(({ revision, state, chart, appVersion, updated }) => (
                  <tr key={revision}>
                    <th scope="row">{revision}</th>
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

function Finding({
  title,
  tone,
  reason,
  remedy,
}: {
  title: string;
  tone: Tone;
  reason: string;
  remedy?: string | undefined;
}): VNode {
  return (
    <article class={`card reason ${tone}`}>
      <header>
        <Mark tone={tone} />
        <strong>{title}</strong>
      </header>
      <Facts
        facts={[
          ['Diagnosis', reason],
          ['Remedy', remedy && withCommands(remedy)],
        ]}
      />
    </article>
  );
}

/** A remedy gives each command after a colon. One click selects the whole of it. */
function withCommands(remedy: string): VNode {
  const parts = remedy.split(/(?<=: )((?:belay|helm|kubectl) [^;]+);? ?/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code class="command">{part}</code> : part))}</>;
}
