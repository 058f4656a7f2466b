import * as z from 'zod/mini';
import type { Identity } from '../auth/caller.ts';
import type { RequestContext } from '../http/request-context.ts';
import { flag, responses, text, texts, type Routes } from './schemas.ts';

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
const userInfo = z.object({
  issuer: text,
  subject: text,
  groups: texts,
  email: text,
  emailVerified: flag,
  name: text,
  serviceAccountNamespace: text,
  serviceAccountName: text,
});

type Describe = (context: RequestContext, identity: Identity | undefined) => object;

export function versionText(version: string): string {
  return `v${version}+belay`;
}

/** Each of these routes asks who the caller is, so that a bad token gets 401 here too. */
export function addInfoRoutes(routes: Routes, version: string): void {
  const add = (name: string, summary: string, body: z.ZodMiniType, describe: Describe): void =>
    void routes.route({
      method: 'GET',
      url: `/api/v1/${name.toLowerCase()}`,
      schema: { operationId: `Get${name}`, summary, response: responses(body) },
      handler: async ({ context }) => describe(context, await context.caller.identity(context.signal)),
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
  add(
    'UserInfo',
    'Says who the caller is, and which service account it acts as',
    userInfo,
    (_context, identity) => userInfo.parse(identity ?? {}),
  );
}
