import { BelayError, unlessAborted, type JsonObject } from '@belay/core';
import type { ImageCommand } from '../environment.ts';
import type { FetchOptions } from './http.ts';
import { platformOf, readCommand, type Platform } from './image-config.ts';
import type { RegistryLogin } from './logins.ts';
import { PromiseCache } from './promise-cache.ts';
import { readPullSecrets, type NamespaceReader } from './pull-secrets.ts';
import { isNodeLocal, parseReference, type ImageReference } from './reference.ts';
import { Repository } from './repository.ts';

/** An image's command, or a clause that says why there is none. It quotes no credential and no server's reply. */
export type CommandLookup = { readonly command?: ImageCommand; readonly failure?: string };

interface ImageQuery {
  readonly reference: ImageReference;
  readonly platform: Platform;
  readonly logins: readonly RegistryLogin[];
}

/** For the whole of a look-up: every login, redirect and document. */
const timeout = 8000;
/** A thousand steps of one image ask once. A tag can be moved, so even a success is not kept for long. */
const cache = new PromiseCache<ImageCommand>({ capacity: 512, successTtl: 60_000, failureTtl: 10_000 });

/** Asks an image's registry what it runs, with the pod's pull Secrets. Rejects only when the caller's signal aborts. */
export async function commandFromRegistry(
  image: string,
  pod: JsonObject,
  reader: NamespaceReader,
): Promise<CommandLookup> {
  const { namespace, calls } = reader;
  const secretProblems: string[] = [];
  try {
    const reference = parseReference(image);
    if (isNodeLocal(reference)) return { failure: `the image '${image}' is in no registry` };
    const { logins, problems } = await readPullSecrets(reader, pod, reference);
    secretProblems.push(...problems);
    const query = { reference, platform: platformOf(pod, process.arch), logins };
    // The namespace in the key keeps tenants apart, even where their logins are the same.
    const command = cache.get({ namespace, query }, () =>
      lookUp(query, { env: process.env, signal: AbortSignal.timeout(timeout) }),
    );
    return { command: await unlessAborted(command, calls.signal) };
  } catch (error) {
    calls.signal?.throwIfAborted();
    const { code, reason } = BelayError.from(error);
    const causes = code === 'Unreachable' ? [reason] : [reason, ...secretProblems];
    return { failure: `cannot look up the image '${image}': ${causes.join('; ')}` };
  }
}

/** Tries each login in turn, as the kubelet does. It goes on after a 404 too, which some registries send for a refusal. */
export async function lookUp(
  { reference, platform, logins }: ImageQuery,
  options: FetchOptions,
): Promise<ImageCommand> {
  const failures: unknown[] = [];
  for (const login of logins.length > 0 ? logins : [undefined]) {
    try {
      return await readCommand(new Repository(reference, login, options), reference.version, platform);
    } catch (error) {
      if (BelayError.from(error).code === 'Unreachable') throw error;
      failures.push(error);
    }
  }
  // The error of a login that was accepted is more useful than a refusal.
  throw failures.find((error) => BelayError.from(error).code !== 'CredentialsFailed') ?? failures[0];
}
