import { render } from 'preact';
import { ask, Failure } from './api/http.ts';
import { session } from './api/session.ts';
import * as shapes from './api/shapes.ts';
import { App } from './app.tsx';

/** The link that `belay dashboard` prints has a code that gives the secret once. */
async function redeemCode(): Promise<void> {
  const code = /^#code=([\w-]+)$/.exec(location.hash)?.[1];
  if (code === undefined) return;
  location.replace('#/');
  if (session.current.token !== undefined) session.end();
  await ask('belay/v1/session', shapes.redeemed, { method: 'POST', body: { code } }).then(
    ({ token }) => session.begin(token),
    (thrown: unknown) => session.end(Failure.from(thrown).message),
  );
}

addEventListener('hashchange', () => void redeemCode());
await redeemCode();
render(<App />, document.body);
