import { BelayError, unlessAborted } from '@belay/core';
import type { ImageCommand } from '../settings.ts';
import { platformOf } from './image.ts';
import { recentCommand } from './look-up.ts';
import { keyringOf, type PodToBe } from './pull-secrets.ts';
import { isNodeLocal, parseReference } from './reference.ts';

/** `failure` is a clause for a message. It never holds a credential, or anything that a server said. */
export type Finding =
  | { readonly command: ImageCommand; readonly failure?: undefined }
  | { readonly command?: undefined; readonly failure: string };

/** Asks an image's registry what it runs, with the pod's pull Secrets. Rejects only when the caller's signal aborts. */
export async function commandFromRegistry(image: string, source: PodToBe): Promise<Finding> {
  const { namespace, pod, calls } = source;
  let gaps: readonly string[] = [];
  try {
    const reference = parseReference(image);
    if (isNodeLocal(reference)) return { failure: `the image '${image}' is in no registry` };
    const keyring = await keyringOf(source, reference);
    gaps = keyring.gaps;
    const question = {
      namespace,
      reference,
      platform: platformOf(pod, process.arch),
      logins: keyring.logins,
    };
    return { command: await unlessAborted(recentCommand(question), calls.signal) };
  } catch (error) {
    calls.signal?.throwIfAborted();
    const { code, reason } = BelayError.from(error);
    const causes = code === 'Unreachable' ? [reason] : [reason, ...gaps];
    return { failure: `cannot look up the image '${image}': ${causes.join('; ')}` };
  }
}
