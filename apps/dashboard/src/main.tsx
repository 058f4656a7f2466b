import { render } from 'preact';
import { fetchJson, RequestError } from './api/http.ts';
import { session } from './api/session.ts';
import * as schemas from './api/schemas.ts';
import { App } from './app.tsx';

/** The link that `belay dashboard` prints has a one-time code, which is exchanged for the secret. */
async function redeemCode(): Promise<void> {
  const code = /^#code=([\w-]+)$/.exec(location.hash)?.[1];
  if (code === undefined) return;
  location.replace('#/');
  if (session.current.token !== undefined) session.end();
  await fetchJson('belay/v1/session', schemas.redeemed, { method: 'POST', body: { code } }).then(
    ({ token }) => session.begin(token),
    (thrown: unknown) => session.end(RequestError.from(thrown).message),
  );
}

addEventListener('hashchange', () => void redeemCode());
await redeemCode();
render(<App />, document.body);
