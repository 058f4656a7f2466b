import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { loadAccess } from '@belay/kube';
import { podValidators, templatesIn } from '@belay/runner';
import { createServer, listen, oneUser } from '@belay/server';
import manifest from '../../package.json' with { type: 'json' };
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';

export interface DashboardOptions extends CommonOptions {
  readonly port?: number | undefined;
  readonly instanceId?: string | undefined;
  readonly artifactStore?: readonly string[] | undefined;
}

/** Serves until it is interrupted. */
export async function dashboard(
  _operands: string[],
  options: DashboardOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  using interrupts = listenForInterrupts();
  const access = await loadAccess(options);
  const authenticator = oneUser(access);
  const { instanceId, namespace = access.namespace, port = 0 } = options;
  await using server = await createServer({
    version: manifest.version,
    settings: () => ({
      instanceId: instanceId || undefined,
      namespace,
      artifactStores: options.artifactStore,
    }),
    authenticator,
    validation: { validators: podValidators, templatesIn },
    dashboardFolder: fileURLToPath(new URL('dashboard', import.meta.url)),
  });
  const address = await listen(server, { host: '127.0.0.1', port }, 'Choose another --port.');

  const url = `${address}/#code=${authenticator.code}`;
  if (options.output === 'json') terminal.json({ url, address, secret: authenticator.secret });
  else
    terminal.result([
      `Open ${url}`,
      `The link works once. Other tabs and API clients sign in with ${authenticator.secret}`,
    ]);
  terminal.note(`Serving ${access.endpoint.server} with your rights. Ctrl-C stops it.`);
  if (!interrupts.first.aborted) await once(interrupts.first, 'abort');
  return exitStatus.done;
}
