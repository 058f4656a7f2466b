import * as z from 'zod/mini';
import type { RequestContext } from '../http/request-context.ts';
import { responses, text, type Routes } from './schemas.ts';

const versionInfo = z.object({
  version: z.string(),
  gitTag: z.string(),
  buildDate: z.string(),
  gitCommit: z.string(),
  gitTreeState: z.string(),
  goVersion: z.string(),
  compiler: z.string(),
  platform: z.string(),
});
const serverInfo = z.object({ managedNamespace: text });
const userInfo = z.object({ subject: text, serviceAccountNamespace: text, serviceAccountName: text });

type Describe = (context: RequestContext, user: string | undefined) => object;

export function versionText(version: string): string {
  return `v${version}+belay`;
}

/** Each of these routes asks Kubernetes for the caller's name, so that a bad token gets 401 here too. */
export function addInfoRoutes(routes: Routes, version: string): void {
  const add = (name: string, summary: string, body: z.ZodMiniType, describe: Describe): void =>
    void routes.route({
      method: 'GET',
      url: `/api/v1/${name.toLowerCase()}`,
      schema: { operationId: `Get${name}`, summary, response: responses(body) },
      handler: async ({ context }) => describe(context, await context.caller.username(context.signal)),
    });
  add('Version', "Gives Belay's version", versionInfo, () => ({
    version: versionText(version),
    gitTag: `v${version}`,
    buildDate: '',
    gitCommit: '',
    gitTreeState: '',
    goVersion: '',
    compiler: `node ${process.version}`,
    platform: `${process.platform}/${process.arch}`,
  }));
  add('Info', 'Gives the namespace that the server is about, if there is one', serverInfo, (context) => ({
    managedNamespace: context.settings.namespace,
  }));
  add('UserInfo', 'Says who Kubernetes takes the caller for', userInfo, (_context, subject) => {
    const [, serviceAccountNamespace, serviceAccountName] =
      /^system:serviceaccount:(.+):(.+)$/.exec(subject ?? '') ?? [];
    return { subject, serviceAccountNamespace, serviceAccountName };
  });
}
