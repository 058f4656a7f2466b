// What every store of objects can do.
import type { Readable } from 'node:stream';
import { BelayError } from '@belay/core';
import type { KeyRef } from '@belay/workflow';

/** A Buffer can be sent again. A function has to make its bytes anew each time that it is called. */
export type Content = Buffer | (() => AsyncIterable<Buffer>);

export interface ObjectStore {
  /** Undefined if there is no such object. The stream fails if it is cut off. */
  get(key: string): Promise<Readable | undefined>;
  /** Stores nothing if the content fails before its end. `owner` is kept with the object. */
  put(key: string, content: Content, owner: string): Promise<unknown>;
  /** Absent if the store has no folders. */
  readonly folders?: {
    /** Every key that begins with the prefix. */
    list(prefix: string): AsyncIterable<string>;
    /** Undefined if there is no such object, and empty if it was stored without an owner. */
    ownerOf(key: string): Promise<string | undefined>;
    delete(key: string): Promise<unknown>;
  };
  close?(): Promise<void> | void;
}

/** What a process reaches stores with. */
export interface StoreAccess {
  /** Rejects if the Secret or its key is missing. */
  readonly readSecret: (reference: KeyRef) => Promise<Buffer>;
  /** For a process that acts for someone else. It then lends no identity of its own, and follows no redirect. */
  readonly lendsNothing?: boolean;
  /** Stands in for the repository when there is none. */
  readonly local?: ObjectStore | undefined;
  readonly signal: AbortSignal;
}

/** The name of the metadata that holds an object's owner. Azure allows no hyphen in one. */
export const ownerField = 'belayworkflow';

/** An owner is a workflow's UID, which a slash and a mark of one of its steps may follow. */
export function workflowOf(owner: string | undefined): string | undefined {
  return owner?.split('/')[0];
}

/** A file that a Secret was made from usually ends with a line break, which is not part of the value. */
export async function secretText(
  { readSecret }: StoreAccess,
  reference: KeyRef | undefined,
): Promise<string | undefined> {
  return reference && (await readSecret(reference)).toString().trim();
}

export function assertMayUseOwnIdentity({ lendsNothing }: StoreAccess): void {
  if (!lendsNothing) return;
  throw new BelayError(
    'ArtifactFailed',
    'it is reached with a cloud identity, and the server does not lend its own',
    {
      remedy: "Download it with the cloud's own tool, or give the store keys in a Secret.",
    },
  );
}
