import * as z from 'zod/mini';
import { queryString } from '../route.ts';
import { fetchJson, fetchResponse, path, RequestError } from '../api/http.ts';
import type { Workflow } from '../api/schemas.ts';
import { session } from '../api/session.ts';

export interface ArtifactRef {
  readonly workflow: Workflow['metadata'];
  readonly nodeId: string;
  readonly direction: 'inputs' | 'outputs';
  readonly name: string;
  /** A file in it, if it is a folder. */
  readonly file?: string | undefined;
}

const text = z.optional(z.string());
const previewedFile = z.object({ path: text, size: z.optional(z.number()), text, isCut: z.boolean() });
const preview = z.object({
  names: z.optional(z.array(z.string())),
  files: z.array(previewedFile),
  hasMore: z.boolean(),
});
export type PreviewedFile = z.output<typeof previewedFile>;

export function previewUrl({ workflow, nodeId, direction, name, file }: ArtifactRef): string {
  const { namespace, uid } = workflow;
  const url = path`belay/v1/workflows/${namespace}/${workflow.name}/artifacts/${nodeId}/${direction}/${name}`;
  return url + queryString({ uid, path: file });
}

export function fetchPreview(artifact: ArtifactRef, signal: AbortSignal): Promise<z.output<typeof preview>> {
  return fetchJson(previewUrl(artifact), preview, { signal });
}

function downloadUrl({ workflow, nodeId, direction, name, file }: ArtifactRef): string {
  const { namespace, uid } = workflow;
  const url = path`artifact-files/${namespace}/workflows/${workflow.name}/${nodeId}/${direction}/${name}`;
  return url + (file === undefined ? '' : path`/${file}`) + queryString({ uid });
}

/**
 * Has the browser save the artifact as it is stored. With a cookie, the browser downloads it by itself. A link cannot
 * carry a token, so then the response becomes a Blob, which the browser keeps outside the page's process.
 */
export async function download(artifact: ArtifactRef, signal: AbortSignal): Promise<'saved' | 'folder'> {
  const url = downloadUrl(artifact);
  // Also with a cookie, since a link that is refused would not tell the page why.
  const response = await fetchResponse(url, signal);
  const [, fileName] = /filename="(.*)"/.exec(response.headers.get('content-disposition') ?? '') ?? [];
  const isLink = session.current.token === undefined;
  if (fileName === undefined || isLink) await response.body?.cancel();
  if (fileName === undefined) return 'folder';
  const href = isLink ? url : URL.createObjectURL(await response.blob().catch(throwCutOff));
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  // The download has taken hold of the Blob by then.
  if (!isLink) setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return 'saved';
}

function throwCutOff(): never {
  throw new RequestError(
    0,
    'The download was cut off, or the browser has no room for it. Nothing was saved.',
  );
}
