import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import * as z from 'zod/mini';
import { linkTo, queryString, type Route } from '../route.ts';
import { fetchJson, path } from '../api/http.ts';
import { poll, useLive } from '../api/live.ts';
import { Badge, type Tone } from '../components/badge.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { asSentence, PartialNotice } from '../components/partial.tsx';
import { Table } from '../components/table.tsx';
import { Ago } from '../components/time.tsx';
import { Until } from '../components/until.tsx';

const text = z.optional(z.string());
const certificate = z.object({
  name: z.string(),
  subject: text,
  notAfter: text,
  fingerprint: text,
  managedBy: text,
  findings: z.array(z.object({ code: z.string(), message: z.string() })),
});
const report = z.object({ certificates: z.array(certificate), warnings: z.array(z.string()) });
type Certificate = z.output<typeof certificate>;

const windows = ['7', '30', '90'];
/** A check reads every Secret, and connects to pods. */
const interval = 5 * 60_000;

export function CertificateList({ route }: { route: Route }): VNode {
  const { namespace, query: { within = '30' } = {} } = route;
  const [round, setRound] = useState(0);
  const url = path`belay/v1/certificates/${namespace}` + queryString({ withinDays: within });
  const live = useLive(`${url} ${round}`, (signal) => {
    const check = async (): Promise<z.output<typeof report> & { checkedAt: string }> => ({
      ...(await fetchJson(url, report, { signal })),
      checkedAt: new Date().toISOString(),
    });
    return poll(check, signal, interval);
  });
  return (
    <>
      <div class="title">
        <h1>Certificates</h1>
        <div class="buttons">
          {live.value && (
            <span class="muted">
              Checked <Ago time={live.value.checkedAt} />
            </span>
          )}
          <button onClick={() => setRound(round + 1)}>Check again</button>
        </div>
      </div>
      <div class="buttons">
        <span class="muted">Flag those that expire within</span>
        <nav class="tabs" aria-label="Expiring within">
          {windows.map((days) => (
            <a
              key={days}
              href={linkTo({ ...route, query: { within: days } })}
              aria-current={days === within ? 'true' : undefined}
            >
              {days} days
            </a>
          ))}
        </nav>
      </div>
      <Loaded live={live}>
        {({ certificates, warnings }) => (
          <>
            <PartialNotice warnings={warnings} />
            {certificates.length === 0 ? (
              <Empty title={`No certificates found in ${namespace || 'any namespace'}`} />
            ) : (
              <Rows certificates={certificates} />
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Rows({ certificates }: { certificates: readonly Certificate[] }): VNode {
  const flagged = certificates.filter(({ findings }) => findings.length > 0).length;
  return (
    <div class="stacked">
      <Table columns={['Certificate', 'State', 'Expires', 'Managed by']}>
        {certificates.map((each) => (
          <Row key={`${each.name} ${each.fingerprint}`} certificate={each} />
        ))}
      </Table>
      <p class="muted">
        {certificates.length.toLocaleString('en')} found, {flagged.toLocaleString('en')} flagged. Certificates
        in files are checked by <code>belay certs check --plan</code>.
      </p>
    </div>
  );
}

function Row({
  certificate: { name, subject, notAfter, fingerprint, managedBy, findings },
}: {
  certificate: Certificate;
}): VNode {
  const codes = [...new Set(findings.map(({ code }) => code))];
  const toneOf = (code: string): Tone => (code === 'expiring' ? 'warn' : 'bad');
  return (
    <tr>
      <th scope="row" class="wrap">
        {name}
        {subject && <small title={`SHA-256 ${fingerprint}`}>{subject}</small>}
        {findings.map(({ code, message }) => (
          <small key={message} class={`finding ${toneOf(code)}`}>
            {asSentence(message)}
          </small>
        ))}
      </th>
      <td>
        <span class="badges">
          {codes.length === 0 && <Badge state="valid" tone="good" />}
          {codes.map((code) => (
            <Badge key={code} state={code} tone={toneOf(code)} />
          ))}
        </span>
      </td>
      <td>
        {notAfter && (
          <>
            <Until time={notAfter} units={1} /> <small>{notAfter.slice(0, 10)}</small>
          </>
        )}
      </td>
      <td>{managedBy}</td>
    </tr>
  );
}
