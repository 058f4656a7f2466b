// A kubeconfig that someone else wrote, such as one from a Secret. It may hold credentials, but not fetch them.
import { BelayError, stringifyJson } from '@belay/core';
import type { Access, Environment } from './access.ts';
import { parseKubeconfig, type KubeconfigFile } from './kubeconfig-file.ts';
import { accessTo, select } from './kubeconfig.ts';

export interface InlineKubeconfig {
  readonly access: Access;
  /** A kubeconfig for other programs. It has only the fields that were checked, whatever else their parsers know. */
  readonly text: string;
}

const fileFields = ['client-certificate', 'client-key', 'tokenFile'] as const;
const flatten =
  'Write its content into the kubeconfig, as kubectl config view --flatten does for certificates.';
const useToken = 'Give it a token or a client certificate, such as the token of a service account there.';

/** The current context, or the only one, under the name `as`. No error quotes a credential. */
export async function readInlineKubeconfig(
  source: string,
  as: string,
  env: Environment,
): Promise<InlineKubeconfig> {
  const file = parse(source);
  refuseProgramsAndFiles(file);
  const [only, ...others] = file.contexts;
  const current = file['current-context'] || (others.length === 0 ? only?.name : undefined);
  if (current === undefined)
    throw invalid(
      'the kubeconfig has no current context',
      'Save it with kubectl config view --minify --flatten.',
    );
  const { cluster: written, user, namespace } = select([file], current);
  const cluster = { ...written, extensions: undefined };
  const access = await accessTo({ cluster, user, namespace }, env);
  // Credentials are not sent over plain HTTP, and Helm takes http://localhost:8080 for the pod's own cluster.
  if (!access.endpoint.server.startsWith('https:'))
    throw invalid(
      "the kubeconfig's server is not an HTTPS address",
      'Write it like https://cluster.example.com:6443.',
    );
  if (!user.token && !user['client-certificate-data'] && !user.username)
    throw invalid('the kubeconfig has no credentials', useToken);
  const text = stringifyJson({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': as,
    clusters: [{ name: as, cluster: { ...cluster, server: access.endpoint.server } }],
    users: [{ name: as, user }],
    contexts: [{ name: as, context: { cluster: as, user: as, namespace: access.namespace } }],
  });
  return { access: { ...access, context: as }, text };
}

function parse(source: string): KubeconfigFile {
  try {
    return parseKubeconfig('', source);
  } catch (error) {
    if (!(error instanceof BelayError)) throw error;
    // The parser's own reason may quote the text.
    const where = error.position === undefined ? '' : `, at line ${error.position.line}`;
    throw invalid(
      `it is not a valid kubeconfig${where}`,
      'Check it with kubectl config view, and that it is not encoded twice.',
    );
  }
}

function refuseProgramsAndFiles({ clusters, users }: KubeconfigFile): void {
  for (const { name, cluster } of clusters) {
    if (cluster['certificate-authority'])
      throw invalid(
        `the kubeconfig's cluster '${name}' may not name a file, as certificate-authority does`,
        flatten,
      );
  }
  for (const { name, user } of users) {
    const who = `the kubeconfig's user '${name}'`;
    if (user.exec) throw invalid(`${who} may not name a program, as exec does`, useToken);
    if (user['auth-provider']) throw invalid(`${who} may not have an auth-provider`, useToken);
    const field = fileFields.find((each) => user[each]);
    if (field !== undefined) throw invalid(`${who} may not name a file, as ${field} does`, flatten);
  }
}

function invalid(reason: string, remedy: string): BelayError {
  return new BelayError('InvalidKubeconfig', reason, { remedy });
}
