// Downloads of artifacts. The caller needs the rights to read the Workflow and the Secrets that the store's keys are in.
import { finished } from 'node:stream/promises';
import { textAt, type KubeObject } from '@belay/core';
import {
  artifactKeyOf,
  hasStore,
  locationOf,
  readStoredStatus,
  relocated,
  secretsOf,
  stepFolderIn,
  storeKindOf,
  within,
  type Artifact,
  type KeyRef,
} from '@belay/workflow';
import type { FastifyReply } from 'fastify';
import * as z from 'zod/mini';
import { getArchived } from '../archive/access.ts';
import { getLiveOrArchived } from '../archive/fall-back.ts';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { collectionOf } from '../objects/store.ts';
import { downloadResponses, type Routes } from './schemas.ts';

const inNode = z.object({ nodeId: z.string(), artifactName: z.string() });
const byName = z.extend(inNode, { namespace: z.string(), name: z.string() });
/** For an archived workflow. */
const byUid = z.extend(inNode, { uid: z.string() });
const direction = z.enum(['inputs', 'outputs']);

interface Choice extends z.output<typeof inNode> {
  readonly uid?: string;
  readonly direction: z.output<typeof direction>;
  /** A file or folder inside the artifact. */
  readonly path?: string | undefined;
  /** Whether a folder is answered with the names in it. */
  readonly lists?: boolean;
}

export function addArtifactRoutes(routes: Routes): void {
  for (const [start, operationId, side] of [
    ['artifacts', 'GetOutputArtifact', 'outputs'],
    ['input-artifacts', 'GetInputArtifact', 'inputs'],
  ] as const) {
    routes.route({
      method: 'GET',
      url: `/${start}/:namespace/:name/:nodeId/:artifactName`,
      schema: {
        operationId,
        summary: `Downloads one of a node's ${side.slice(0, -1)} artifacts`,
        params: byName,
        response: downloadResponses,
      },
      handler: (request, reply) => download(request.context, { ...request.params, direction: side }, reply),
    });
    routes.route({
      method: 'GET',
      url: `/${start}-by-uid/:uid/:nodeId/:artifactName`,
      schema: {
        operationId: `${operationId}ByUID`,
        summary: `Downloads an ${side.slice(0, -1)} artifact of an archived workflow`,
        params: byUid,
        response: downloadResponses,
      },
      handler: (request, reply) => download(request.context, { ...request.params, direction: side }, reply),
    });
  }
  const byNamespaceAndUid = z.extend(byUid, { namespace: z.string() });
  for (const [source, params, end, operationId] of [
    ['workflows/:name', byName, '', 'GetArtifact'],
    ['workflows/:name', byName, '/*', 'GetArtifactFile'],
    ['archived-workflows/:uid', byNamespaceAndUid, '', 'GetArchivedArtifact'],
    ['archived-workflows/:uid', byNamespaceAndUid, '/*', 'GetArchivedArtifactFile'],
  ] as const) {
    routes.route({
      method: 'GET',
      url: `/artifact-files/:namespace/${source}/:nodeId/:direction/:artifactName${end}`,
      schema: {
        operationId,
        summary: `Downloads ${end ? 'a file in an artifact' : 'an artifact'}, or lists the names in a folder`,
        params: z.extend(params, { direction, '*': z.optional(z.string()) }),
        response: downloadResponses,
      },
      handler: (request, reply) =>
        download(request.context, { ...request.params, path: request.params['*'], lists: true }, reply),
    });
  }
}

async function download(asked: RequestContext, choice: Choice, reply: FastifyReply): Promise<void> {
  const { uid } = choice;
  const workflow = await (uid === undefined ? getLiveOrArchived(asked) : getArchived(asked, { uid }));
  // The store's Secrets are those of the workflow's namespace.
  const context = { ...asked, namespace: workflow.metadata.namespace };
  const artifact = await find(workflow, choice);
  const send = async (body: NodeJS.ReadableStream | Buffer): Promise<void> => {
    const name = artifactKeyOf(artifact).split('/').at(-1) || artifact.name;
    // Whatever the object holds, a browser saves it, and never shows it as a page of this origin.
    reply.type('application/octet-stream');
    reply.header('content-security-policy', "sandbox; default-src 'none'");
    reply.header('content-disposition', `attachment; filename="${name.replace(/[^\w.-]/g, '_')}"`);
    void reply.send(body);
    await finished(reply.raw).catch(() => {});
  };
  if (artifact.raw) return send(Buffer.from(artifact.raw.data));
  const { addressOf, openArtifact } = await import('@belay/artifacts');
  const { artifactRepository, artifactStores = [] } = context.settings;
  const allowed = [...artifactStores, addressOf(stepFolderIn(artifactRepository))].map(originOf);
  const origin = originOf(addressOf(artifact));
  if (origin === undefined || !allowed.includes(origin)) {
    const remedy = "Ask the operator to add it to the controller's setting artifactStores.";
    throw new HttpError(403, `this server may not download from ${origin ?? 'that store'}`, remedy);
  }
  // Read here, so that a refusal keeps its status.
  for (const reference of secretsOf(artifact)) if (reference.name) await readSecret(context, reference);
  const access = {
    readSecret: (reference: KeyRef) => readSecret(context, reference),
    lendsNothing: true,
    signal: context.signal,
  };
  const names = await openArtifact(artifact, access, async (found) =>
    Array.isArray(found) ? found : send(found).then(() => undefined),
  );
  if (names === undefined) return;
  if (names.length === 0) throw new HttpError(404, `the store does not have the artifact '${artifact.name}'`);
  if (!choice.lists)
    throw new HttpError(
      400,
      `the artifact '${artifact.name}' is a folder`,
      'List and download its files under /artifact-files.',
    );
  await reply.send(names.filter(Boolean));
}

async function find(
  workflow: KubeObject,
  { nodeId, direction: side, artifactName, path }: Choice,
): Promise<Artifact> {
  const { status = {} } = await readStoredStatus(workflow);
  const node = Object.values(status.nodes ?? {}).find(({ id }) => id === nodeId);
  const stored = node?.[side]?.artifacts?.find(({ name }) => name === artifactName);
  if (stored === undefined)
    throw new HttpError(404, `the node '${nodeId}' has no artifact '${artifactName}' among its ${side}`);
  if (stored.deleted) throw new HttpError(404, `artifactGC has deleted the artifact '${artifactName}'`);
  const artifact = relocated(stored, () => stepFolderIn(status.artifactRepositoryRef?.artifactRepository));
  if (!hasStore(artifact) || storeKindOf(artifact) === 'git')
    throw new HttpError(400, `the artifact '${artifactName}' is not an object in a store`);
  // A status can name two stores for one artifact, and the one that is checked has to be the one that is read.
  return { name: artifactName, ...(path ? within(artifact, path) : locationOf(artifact)) };
}

async function readSecret(context: RequestContext, { name, key }: KeyRef): Promise<Buffer> {
  const secret = await context.client.get(
    { ...(await collectionOf(context, 'Secret', 'v1')), name },
    { signal: context.signal },
  );
  const encoded = textAt(secret, 'data', key);
  if (encoded === undefined) throw new HttpError(404, `the Secret '${name}' has no key '${key}'`);
  return Buffer.from(encoded, 'base64');
}

function originOf(address: string): string | undefined {
  return /^https?:/i.test(address) && URL.canParse(address) ? new URL(address).origin : undefined;
}
