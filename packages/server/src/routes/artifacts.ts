// Downloads of artifacts. The caller needs the rights to read the Workflow and the Secrets that the store's keys are in.
import { Readable } from 'node:stream';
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
import { isController } from '../http/host-program.ts';
import type { RequestContext } from '../http/request-context.ts';
import { collectionOf } from '../objects/store.ts';
import { downloadResponses, responses, text, type Routes } from './schemas.ts';

const inNode = z.object({ nodeId: z.string(), artifactName: z.string() });
const byName = z.extend(inNode, { namespace: z.string(), name: z.string() });
/** For an archived workflow. */
const byUid = z.extend(inNode, { uid: z.string() });
const direction = z.enum(['inputs', 'outputs']);
/** With a `uid`, a name stands only for the workflow that has it, in the cluster or in the archive. */
const ofUid = z.object({ uid: text });

const previewedFile = z.object({ path: text, size: z.optional(z.int()), text, isCut: z.boolean() });
const previewBody = z.object({
  /** What a download is saved as. */
  fileName: z.string(),
  /** The names in it, if it is a folder. */
  names: z.optional(z.array(z.string())),
  files: z.readonly(z.array(previewedFile)),
  hasMore: z.boolean(),
});
const mostNames = 1000;

interface Choice extends z.output<typeof inNode> {
  /** Of an archived workflow, in place of a name. */
  readonly uid?: string;
  readonly expectedUid?: string | undefined;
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
        querystring: ofUid,
        response: downloadResponses,
      },
      handler: ({ context, params: named, query }, reply) =>
        download(context, { ...named, expectedUid: query.uid, path: named['*'], lists: true }, reply),
    });
  }
  routes.route({
    method: 'GET',
    url: '/belay/v1/workflows/:namespace/:name/artifacts/:nodeId/:direction/:artifactName',
    schema: {
      operationId: 'PreviewArtifact',
      summary: 'Gives the beginning of an artifact as text, or the names in a folder',
      params: z.extend(byName, { direction }),
      querystring: z.extend(ofUid, { path: text }),
      response: responses(previewBody),
    },
    handler: ({ context, params, query }) =>
      preview(context, { ...params, expectedUid: query.uid, path: query.path }),
  });
}

async function download(context: RequestContext, choice: Choice, reply: FastifyReply): Promise<void> {
  const { names } = await open(context, choice, async (body, fileName) => {
    // Whatever the object holds, a browser saves it, and never shows it as a page of this origin.
    reply.type('application/octet-stream');
    reply.header('content-security-policy', "sandbox; default-src 'none'");
    reply.header('content-disposition', `attachment; filename="${fileName}"`);
    void reply.send(body);
    await finished(reply.raw).catch(() => {});
  });
  if (names === undefined) return;
  if (!choice.lists)
    throw new HttpError(
      400,
      `the artifact '${choice.artifactName}' is a folder`,
      'List and download its files under /artifact-files.',
    );
  await reply.send(names);
}

async function preview(context: RequestContext, choice: Choice): Promise<z.output<typeof previewBody>> {
  const { previewOf } = await import('@belay/artifacts');
  const { fileName, names, result } = await open(context, choice, previewOf);
  if (result) return { fileName, ...result };
  const files = (names ?? []).filter((name) => !name.endsWith('/'));
  return { fileName, names: files.slice(0, mostNames), files: [], hasMore: files.length > mostNames };
}

interface Opened<T> {
  readonly fileName: string;
  /** Of an object: what `read` gave. */
  readonly result?: T;
  /** Of a folder. */
  readonly names?: string[] | undefined;
}

async function open<T>(
  asked: RequestContext,
  choice: Choice,
  read: (body: Readable, fileName: string) => Promise<T>,
): Promise<Opened<T>> {
  const { uid, expectedUid } = choice;
  const workflow = await (uid === undefined
    ? getLiveOrArchived(asked, expectedUid)
    : getArchived(asked, { uid }));
  // The store's Secrets are those of the workflow's namespace.
  const context = { ...asked, namespace: workflow.metadata.namespace };
  const artifact = await find(workflow, choice);
  const fileName = (artifactKeyOf(artifact).split('/').at(-1) || artifact.name).replace(/[^\w.-]/g, '_');
  if (artifact.raw) {
    const body = Readable.from([Buffer.from(artifact.raw.data)], { objectMode: false });
    return { fileName, result: await read(body, fileName) };
  }
  const { addressOf, openArtifact } = await import('@belay/artifacts');
  const { artifactRepository, artifactStores = [] } = context.settings;
  const allowed = [...artifactStores, addressOf(stepFolderIn(artifactRepository))].map(originOf);
  const origin = originOf(addressOf(artifact));
  if (origin === undefined || !allowed.includes(origin)) {
    const remedy = isController(context)
      ? "Ask the operator to add it to the controller's setting artifactStores."
      : `If you trust it with the store's keys, run belay dashboard with --artifact-store ${origin ?? 'ORIGIN'}`;
    throw new HttpError(403, `this server may not download from ${origin ?? 'that store'}`, remedy);
  }
  // Read here, so that a refusal keeps its status.
  for (const reference of secretsOf(artifact)) if (reference.name) await readSecret(context, reference);
  const access = {
    readSecret: (reference: KeyRef) => readSecret(context, reference),
    lendsNothing: true,
    signal: context.signal,
  };
  const opened = await openArtifact<Opened<T>>(artifact, access, async (found) =>
    Array.isArray(found) ? { fileName, names: found } : { fileName, result: await read(found, fileName) },
  );
  if (opened.names?.length === 0)
    throw new HttpError(404, `the store does not have the artifact '${artifact.name}'`);
  return { ...opened, names: opened.names?.filter(Boolean) };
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
